#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace rollmark {

/// Tells whether content has changed: XXH128 of all the bytes added, in order.
class Fingerprint {
 public:
  Fingerprint();
  ~Fingerprint();

  void add(std::string_view bytes);
  void add_file(const std::filesystem::path& path);
  std::string text() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rollmark
