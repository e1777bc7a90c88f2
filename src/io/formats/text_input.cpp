#include "io/formats/text_input.h"

#include <cstring>

#include "base/bridge.h"
#include "base/fail.h"

namespace rollmark {

TextInput::TextInput(const File& file, std::string_view head) : stream_(nullptr, rm_text_free) {
  RmTextStream* stream = nullptr;
  const bool is_gzip = head.starts_with("\x1f\x8b");
  call_bridge(rm_text_open, file.descriptor(), borrowed(head), is_gzip, &stream)
      .value(ErrorCode::input);
  stream_.reset(stream);
}

bool TextInput::read_more() {
  constexpr std::size_t block = 1 << 17;
  if (buffered().size() > max_row_bytes) refuse_long_row();
  if (start_ > 0) std::memmove(buffer_.data(), buffered().data(), buffered().size());
  end_ -= std::exchange(start_, 0);
  if (buffer_.size() < end_ + block) buffer_.resize(end_ + block);

  std::size_t size = block;
  const BridgeReply reply = call_bridge(rm_text_read, stream_.get(), &buffer_[end_], &size);
  if (reply.status != RM_OK) {
    fail(ErrorCode::input, "cannot read on ({}). Copy or download the file again.", reply.bytes);
  }
  end_ += size;
  return size > 0;
}

std::string_view TextInput::take_line() {
  std::size_t newline = buffered().find('\n');
  while (newline == std::string_view::npos) {
    const std::size_t searched = buffered().size();
    if (!read_more()) break;
    newline = buffered().find('\n', searched);
  }
  const std::string_view line = buffered().substr(0, std::min(newline, end_) + 1);
  consume(line.size());
  return line;
}

void refuse_long_row() {
  fail(ErrorCode::input,
       "the row is longer than {} MiB. Shorten it, or check that its quotes and brackets close.",
       max_row_bytes >> 20);
}

}  // namespace rollmark
