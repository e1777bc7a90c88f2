#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace rollmark {

/// Watches a response's bytes for stop texts, which may start and end inside tokens.
class StopMatcher {
 public:
  /// Takes the next token's bytes. True if they complete one of the texts.
  bool completes_any(const std::vector<std::string>& texts, std::string_view bytes) {
    tail_ += bytes;
    std::size_t longest = 0;
    for (const std::string& text : texts) {
      if (tail_.find(text) != std::string::npos) return true;
      longest = std::max(longest, text.size());
    }
    if (tail_.size() > longest) tail_.erase(0, tail_.size() - longest);
    return false;
  }

 private:
  std::string tail_;
};

}  // namespace rollmark
