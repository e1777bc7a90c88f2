#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/json.h"

namespace rollmark {

/// Turns a vocabulary's spelling of a token into the bytes it stands for. A tokenizer's own
/// decoder cannot: it gives U+FFFD for part of a character, and drops a leading space.
class PieceBytes {
 public:
  /// `decoder` is that member of tokenizer.json.
  explicit PieceBytes(const Json& decoder);

  std::string operator()(std::string piece) const;

 private:
  void add_step(const Json& step);

  bool byte_level_ = false;
  bool byte_fallback_ = false;
  std::vector<std::pair<std::string, std::string>> replacements_;
};

}  // namespace rollmark
