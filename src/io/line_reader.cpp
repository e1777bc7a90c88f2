#include "io/line_reader.h"

#include "base/fail.h"

namespace rollmark {

std::optional<std::string_view> LineReader::next() {
  constexpr std::size_t block = 1 << 16;
  std::size_t newline = buffer_.find('\n', start_);
  while (newline == std::string::npos) {
    buffer_.erase(0, start_);
    start_ = 0;
    const std::size_t known = buffer_.size();
    if (known > most_line_bytes_) {
      fail(ErrorCode::input, "the row is longer than {} MiB. Shorten it, or put one row on a line.",
           most_line_bytes_ >> 20);
    }
    buffer_.resize(known + block);
    buffer_.resize(known + source_({&buffer_[known], block}));
    if (buffer_.size() == known) break;
    newline = buffer_.find('\n', known);
  }
  const std::size_t end = newline == std::string::npos ? buffer_.size() : newline + 1;
  if (end == start_) return std::nullopt;
  const std::string_view line(&buffer_[start_], end - start_);
  start_ = end;
  return line;
}

}  // namespace rollmark
