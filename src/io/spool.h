#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace rollmark {

/// A list of texts that waits in a temporary file.
class Spool {
 public:
  std::size_t size() const { return ends_.size() - 1; }

  void add(std::string_view text) {
    file_.append(text);
    ends_.push_back(ends_.back() + text.size());
  }

  /// Thread-safe.
  std::string at(std::size_t index) const {
    return file_.read_at(ends_[index], ends_[index + 1] - ends_[index]);
  }

 private:
  File file_ = File::temporary();
  std::vector<std::uint64_t> ends_{0};
};

}  // namespace rollmark
