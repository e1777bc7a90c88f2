#include "math/question.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/strings.h"
#include "math/find/mention.h"
#include "math/find/options.h"
#include "math/form/shape.h"
#include "math/letters.h"
#include "math/read/parse.h"

namespace rollmark::math {
namespace {

using Test = std::function<bool(const Expr&)>;

/// The prose reader looks ahead for closing delimiters, so it gets no longer text at once.
constexpr std::size_t most_bytes_at_once = 4000;

/// Null if it is not math that the parser knows.
Expr shape_in(std::string_view text) {
  try {
    Budget budget;
    Doubts doubts(Doubt::letter_is_unit);
    return shape_of(parse(text, Side::reference, doubts, budget));
  } catch (const Unreadable&) {
    return nullptr;
  } catch (const OverBudget&) {
    return nullptr;
  }
}

/// Of a formula that cannot be read whole, such as "2^10 = ?", each side is tried.
bool passes(const std::string& formula, const Test& test) {
  if (const Expr shape = shape_in(formula)) return test(shape);
  std::string sides = replaced(formula, "\\\\", "=");
  std::erase_if(sides, [](char c) { return c == '&' || c == '?'; });
  return std::ranges::any_of(split(sides, '='), [&test](std::string_view side) {
    const Expr shape = shape_in(side);
    return shape && test(shape);
  });
}

std::string with_symbols(std::string_view words) {
  constexpr std::array ordinals{"second",  "third",  "fourth", "fifth", "sixth",
                                "seventh", "eighth", "ninth",  "tenth"};
  std::string text(words);
  for (int power = 2; const char* ordinal : ordinals)
    text = replaced(text, fmt::format(" to the {} power", ordinal), fmt::format("^{}", power++));
  for (const auto& [spelling, symbol] :
       {std::pair(" factorial", "!"), {" to the power of ", "^"}, {"square root of ", "√"}})
    text = replaced(text, spelling, symbol);
  return text;
}

bool has_formula(Pieces pieces, const Test& test) {
  for (std::size_t at = 0; at < pieces.size(); ++at) {
    if (!pieces[at].is_math()) continue;
    const std::string& formula = pieces[at].text;
    if (passes(formula, test)) return true;
    const Piece& next = piece_at(pieces, at + 1);
    if (next.text == "!" && passes(formula + '!', test)) return true;
    const bool is_squared =
        piece_at(pieces, at - 2).is_word("square") && piece_at(pieces, at - 1).is_word("of");
    if (is_squared && passes('(' + formula + ")^2", test)) return true;
    const Piece& second = piece_at(pieces, at + 2);
    const bool is_binomial = next.is_word("choose") && second.is_math();
    if (is_binomial && passes("\\binom{" + formula + "}{" + second.text + '}', test)) return true;
    const Pieces nearby = pieces.subspan(at, std::min<std::size_t>(4, pieces.size() - at));
    if (next.type == Piece::Type::word && passes(mention_at(nearby, 0).text, test)) return true;
  }
  return false;
}

}  // namespace

bool Question::any_formula(const Test& test) const {
  for (std::string_view rest = prompt_; !rest.empty();) {
    std::string_view part = rest.substr(0, most_bytes_at_once);
    if (part.size() < rest.size()) {
      const std::size_t paragraph = part.rfind("\n\n");
      const std::size_t end = paragraph != npos ? paragraph : part.rfind(". ");
      if (end != npos) part = part.substr(0, end + 2);
    }
    if (has_formula(read_prose(with_symbols(part)), test)) return true;
    rest.remove_prefix(part.size());
  }
  return false;
}

std::string Question::counted() const {
  constexpr std::string_view mark = "how many ";
  const std::string text = lowered(prompt_);
  const std::size_t start = text.rfind(mark);
  if (start == npos) return "";
  std::string_view rest = std::string_view(text).substr(start + mark.size());
  consume(rest, "more ");
  return {rest.begin(), std::ranges::find_if_not(rest, is_letter)};
}

std::optional<std::string_view> Question::option(char letter) const {
  const std::vector<OptionLabel> labels = option_labels(prompt_);
  const auto own = std::ranges::find(labels.rbegin(), labels.rend(), letter, &OptionLabel::letter);
  if (own == labels.rend()) return std::nullopt;
  const std::size_t next = own == labels.rbegin() ? prompt_.size() : (own - 1)->start;
  const std::string_view text = prompt_.substr(own->end, next - own->end);
  return text.substr(0, text.find('\n'));
}

}  // namespace rollmark::math
