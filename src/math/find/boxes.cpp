#include "math/find/boxes.h"

#include <algorithm>
#include <vector>

#include "core/strings.h"
#include "math/find/markup.h"
#include "math/find/mention.h"
#include "math/letters.h"

namespace rollmark::math {
namespace {

constexpr std::size_t longest_gap = 120;
constexpr std::size_t bytes_after = 200;

struct Box {
  std::size_t start = 0;
  std::size_t end = 0;
  std::string_view content;
};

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

/// Finds the outermost boxes that close, in one pass.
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
      boxes_.push_back({start, at_, content});
    }
  }

  void close() {
    const Open box = open_.back();
    if (depth_-- != box.depth) return;
    open_.pop_back();
    while (!boxes_.empty() && boxes_.back().start > box.start) boxes_.pop_back();
    const std::string_view content = text_.substr(box.content, at_ - box.content);
    if (!is_placeholder(content)) boxes_.push_back({box.start, at_ + 1, content});
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t depth_ = 0;
  std::vector<Open> open_;
  std::vector<Box> boxes_;
};

enum class Link { none, list, clauses, choice };

std::vector<std::string> words_of(std::string_view gap) {
  std::vector<std::string> words;
  for (std::size_t at = 0; at < gap.size(); ++at) {
    const std::string_view run = leading(gap.substr(at), is_letter);
    if (run.size() > 1 && char_at(gap, at - 1) != '\\') words.push_back(lowered(run));
    at += run.size();
  }
  return words;
}

/// How the text between two boxes joins them.
Link link_of(std::string_view gap) {
  if (gap.size() > longest_gap) return Link::none;
  const std::vector<std::string> words = words_of(gap);
  const auto has = [&](std::string_view list) {
    return std::ranges::any_of(words,
                               [&](const std::string& word) { return is_listed(word, list); });
  };
  if (has("so thus therefore hence then wrong incorrect mistake actually wait final rather"))
    return Link::none;
  const bool offers = has("or maybe possibly perhaps could might alternatively though unless") ||
                      gap.find("或") != npos;
  const bool has_cases = !words.empty() && words[0] == "if" && gap.find(". ") == npos;
  if (offers || has_cases) return words.size() <= 6 ? Link::choice : Link::none;
  const bool has_bullet = gap.find("\n*") != npos || gap.find("\n-") != npos;
  if (words.empty()) {
    const bool has_comma = gap.find_first_of(",;\n") != npos || gap.find("和") != npos;
    const bool derives = gap.find_first_of("=>") != npos || gap.find("arrow") != npos ||
                         gap.find("approx") != npos || gap.find("implies") != npos;
    const bool has_other_text = std::ranges::count_if(gap, [](char c) { return !is_ascii(c); }) > 6;
    return (derives && !has_comma) || has_other_text ? Link::none : Link::list;
  }
  const bool has_stop =
      gap.find(". ") != npos || gap.find(".\n") != npos || gap.find("\n\n") != npos;
  if (has_bullet) return Link::clauses;
  if (has_stop || !has("and")) return Link::none;
  return words.size() == 1 ? Link::list : Link::clauses;
}

/// Where the math that holds a box ends, so that what follows starts as prose.
std::size_t end_of_math(std::string_view text, const Box& box) {
  const std::string_view before =
      text.substr(box.start - std::min(box.start, bytes_after), std::min(box.start, bytes_after));
  const std::string_view rest = text.substr(box.end, longest_gap);
  const std::size_t dollar = rest.find('$');
  const bool in_dollars = std::ranges::count(before.substr(before.rfind('\n') + 1), '$') % 2 == 1;
  const bool is_near = dollar != npos && words_of(rest.substr(0, dollar)).empty();
  if (is_near && rest.substr(dollar).starts_with("$$")) return box.end + dollar + 2;
  if (dollar != npos && in_dollars) return box.end + dollar + 1;
  return box.end;
}

/// As in "not \boxed{18}".
bool is_denied(std::string_view text, const Box& box) {
  const std::size_t size = std::min<std::size_t>(box.start, 20);
  std::string lead = lowered(text.substr(box.start - size, size));
  lead.erase(lead.find_last_not_of(" $*\\(") + 1);
  return lead.ends_with(" not") || lead.ends_with("isn't") || lead.ends_with("rather than") ||
         lead.ends_with("instead of");
}

/// The "or 6" of "\boxed{5} or 6".
std::string second_guess_after(std::string_view text) {
  std::string_view rest = text.substr(0, bytes_after);
  rest.remove_prefix(leading(rest, [](char c) { return is_any_of(c, " *"); }).size());
  if (rest.starts_with("\\)") || rest.starts_with("\\]")) rest.remove_prefix(2);
  if (rest.find("or") == npos && rest.find("Or") == npos && rest.find("be") == npos) return "";
  return second_guess(read_prose(without_text_commands(rest)), false);
}

}  // namespace

std::optional<Boxed> last_boxed(std::string_view text) {
  std::vector<Box> boxes = BoxScanner(text).run();
  std::erase_if(boxes, [text](const Box& box) { return is_denied(text, box); });
  if (boxes.empty()) return std::nullopt;
  std::size_t first = boxes.size() - 1;
  bool has_choice = false;
  bool only_clauses = true;
  for (; first > 0; --first) {
    const std::size_t gap = boxes[first - 1].end;
    const Link link = link_of(text.substr(gap, boxes[first].start - gap));
    if (link == Link::none) break;
    has_choice |= link == Link::choice;
    only_clauses &= link == Link::clauses;
  }

  Boxed boxed{.value = std::string(trimmed(boxes[first].content)),
              .last_alone = "",
              .end = end_of_math(text, boxes.back())};
  for (std::size_t at = first + 1; at < boxes.size(); ++at) {
    if (boxes[at].content == boxes[at - 1].content) continue;
    boxed.value.append(has_choice ? " \\text{ or } " : ", ").append(trimmed(boxes[at].content));
    if (only_clauses) boxed.last_alone = trimmed(boxes[at].content);
  }
  boxed.value += second_guess_after(text.substr(boxed.end));
  return boxed;
}

}  // namespace rollmark::math
