#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/file.h"

struct RmTextStream;

namespace rollmark {

inline constexpr std::size_t max_row_bytes = 64 << 20;

/// A file's text, unzipped and without its byte-order mark, in a buffer that holds little more
/// than one row.
class TextInput {
 public:
  /// `head` is what has been read of the file already.
  TextInput(const File& file, std::string_view head);

  /// The text that has been read and not yet consumed. Valid until `read_more`.
  std::string_view buffered() const { return {buffer_.data() + start_, end_ - start_}; }
  void consume(std::size_t size) { start_ += size; }
  /// Adds to the buffered text. False at the end. Throws if that text is longer than a row may be.
  bool read_more();

  /// The next line with its newline, or nothing at the end. Valid until the next read.
  std::string_view take_line();

 private:
  std::unique_ptr<RmTextStream, void (*)(RmTextStream*)> stream_;
  std::string buffer_;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
};

[[noreturn]] void refuse_long_row();

}  // namespace rollmark
