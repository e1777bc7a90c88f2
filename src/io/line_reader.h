#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace rollmark {

/// Splits a stream into lines, holding little more than one of them.
class LineReader {
 public:
  /// Fills the start of a buffer and says how much it filled: 0 at the end.
  using Source = std::function<std::size_t(std::span<char>)>;

  LineReader(Source source, std::size_t most_line_bytes)
      : source_(std::move(source)), most_line_bytes_(most_line_bytes) {}

  /// The next line, with its newline if it has one. Valid until the next call.
  /// Throws as soon as a line passes the limit.
  std::optional<std::string_view> next();

 private:
  Source source_;
  std::size_t most_line_bytes_;
  std::string buffer_;
  /// Where the next line starts in the buffer.
  std::size_t start_ = 0;
};

}  // namespace rollmark
