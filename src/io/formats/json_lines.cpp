#include "base/strings.h"
#include "io/formats/format.h"

namespace rollmark {
namespace {

class JsonLines final : public FormatReader {
 public:
  explicit JsonLines(TextInput input) : input_(std::move(input)) {}

  bool next(std::string& json) override {
    while (true) {
      ++number_;
      std::string_view line = input_.take_line();
      if (line.empty()) return false;
      // Files that were joined keep their marks.
      if (line.starts_with("\ufeff")) line.remove_prefix(3);
      json = trimmed(line);
      if (!json.empty()) return true;
    }
  }

  bool is_ready() const override {
    const std::string_view text = input_.buffered();
    return text.find('\n', text.find_first_not_of(" \t\r\n")) != std::string_view::npos;
  }

 private:
  TextInput input_;
};

}  // namespace

std::unique_ptr<FormatReader> read_json_lines(TextInput input) {
  return std::make_unique<JsonLines>(std::move(input));
}

}  // namespace rollmark
