#include <algorithm>

#include "base/fail.h"
#include "io/formats/format.h"

namespace rollmark {
namespace {

/// Cuts the text where each object ends, so that an array need not fit in memory.
class JsonValues final : public FormatReader {
 public:
  explicit JsonValues(TextInput input) : input_(std::move(input)) {}

  bool next(std::string& json) override {
    const bool has_more = skip_to_row();
    number_ = line_;
    if (!has_more && in_array_) {
      fail(ErrorCode::input, "the array is not closed. The file may be cut off: write it again.");
    }
    if (!has_more) return false;
    if (input_.buffered()[0] != '{') {
      fail(ErrorCode::input, R"(not a JSON object. Write each row as {{"name": value, ...}}.)");
    }
    const std::size_t size = object_size();
    json = input_.buffered().substr(0, size);
    line_ += std::ranges::count(json, '\n');
    input_.consume(size);
    return true;
  }

 private:
  bool skip_to_row() {
    for (; !input_.buffered().empty() || input_.read_more(); input_.consume(1)) {
      const char next = input_.buffered()[0];
      if (next == (in_array_ ? ']' : '[')) {
        in_array_ = !in_array_;
      } else if (next == '\n') {
        ++line_;
      } else if (next != ',' && next != ' ' && next != '\t' && next != '\r') {
        return true;
      }
    }
    return false;
  }

  /// All that is left, if the object does not close. The parser then says what is wrong with it.
  std::size_t object_size() {
    std::size_t depth = 0;
    bool in_string = false;
    bool is_escaped = false;
    std::size_t size = 0;
    while (size < input_.buffered().size() || input_.read_more()) {
      const char next = input_.buffered()[size++];
      if (std::exchange(is_escaped, false)) continue;
      if (next == '"') in_string = !in_string;
      is_escaped = in_string && next == '\\';
      if (!in_string && next == '{') ++depth;
      if (!in_string && next == '}' && --depth == 0) break;
    }
    return size;
  }

  TextInput input_;
  std::int64_t line_ = 1;
  bool in_array_ = false;
};

}  // namespace

std::unique_ptr<FormatReader> read_json_values(TextInput input) {
  return std::make_unique<JsonValues>(std::move(input));
}

}  // namespace rollmark
