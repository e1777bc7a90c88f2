#include "math/find/box_scanner.h"

#include "base/strings.h"
#include "math/letters.h"

namespace rollmark::math {
namespace {

/// The length of a box's command and of the spaces after it, or 0.
std::size_t command_size(std::string_view text) {
  const std::string_view name = leading(text.substr(1, 10), is_letter);
  if (name != "boxed" && name != "fbox" && name != "framebox") return 0;
  return 1 + name.size() + leading(text.substr(1 + name.size(), 8), is_space).size();
}

bool is_placeholder(std::string_view content) {
  if (content.size() > 40) return false;
  std::string letters;
  for (const char c : lowered(content)) {
    if (is_alphanumeric(c) || !is_ascii(c) || c == '{') letters += c;
  }
  if (letters.starts_with("text{")) letters.erase(0, 5);
  const bool is_empty_set = letters == "{" && content.find("\\{") != npos;
  return !is_empty_set &&
         (letters.empty() || letters.starts_with("phantom") ||
          is_listed(letters, "{ answer youranswer finalanswer answerhere ldots dots quad"));
}

class BoxScanner {
 public:
  explicit BoxScanner(std::string_view text) : text_(text) {}

  std::vector<Box> run() {
    for (at_ = text_.find('\\'); at_ < text_.size();
         at_ = open_.empty() ? text_.find('\\', at_) : at_) {
      if (text_[at_] == '\\') {
        take_command();
      } else {
        if (text_[at_] == '{') ++depth_;
        if (text_[at_] == '}') close();
        ++at_;
      }
    }
    return std::move(boxes_);
  }

 private:
  struct Open {
    std::size_t start;
    std::size_t content;
    std::size_t depth;
  };

  void take_command() {
    const std::size_t start = at_;
    const std::size_t size =
        is_any_of(char_at(text_, at_ + 1), "bf") ? command_size(text_.substr(at_)) : 0;
    at_ += size == 0 ? 2 : size;
    if (size == 0) return;
    if (char_at(text_, at_) == '{') {
      open_.push_back({start, ++at_, ++depth_});
    } else if (is_digit(char_at(text_, at_))) {
      const auto is_inside = [](char c) { return is_digit(c) || c == '.' || c == '/'; };
      const std::string_view content = leading(text_.substr(at_), is_inside);
      at_ += content.size();
      boxes_.push_back({{start, at_}, content});
    }
  }

  void close() {
    const Open box = open_.back();
    if (depth_-- != box.depth) return;
    open_.pop_back();
    while (!boxes_.empty() && boxes_.back().extent.start > box.start) boxes_.pop_back();
    const std::string_view content = text_.substr(box.content, at_ - box.content);
    if (!is_placeholder(content)) boxes_.push_back({{box.start, at_ + 1}, content});
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t depth_ = 0;
  std::vector<Open> open_;
  std::vector<Box> boxes_;
};

}  // namespace

std::vector<Box> find_boxes(std::string_view text) { return BoxScanner(text).run(); }

}  // namespace rollmark::math
