#include "math/find/boxes.h"

#include <algorithm>
#include <span>

#include "base/strings.h"
#include "math/answer.h"
#include "math/find/box_scanner.h"
#include "math/find/changes.h"
#include "math/find/denial.h"
#include "math/find/markup.h"
#include "math/find/mention.h"
#include "math/find/options.h"
#include "math/find/rivals.h"
#include "math/letters.h"
#include "math/read/units.h"
#include "math/read/vocabulary.h"

namespace rollmark::math {
namespace {

constexpr std::size_t longest_gap_between_boxes = 120;
constexpr std::size_t bytes_around = 200;
/// Of denied boxes, no more are looked at.
constexpr std::size_t most_denied = 16;

/// What stands between the contents of two boxes that form one answer.
struct Link {
  static constexpr std::string_view none{};
  static constexpr std::string_view list = ", ";
  static constexpr std::string_view choice = " \\text{ or } ";
  static constexpr std::string_view equal = " = ";
  static constexpr std::string_view about = " \\approx ";
};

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
std::string_view link_of(std::string_view gap) {
  if (gap.size() > longest_gap_between_boxes) return Link::none;
  const std::string_view sign = trimmed(gap, " $");
  if (sign == "=") return Link::equal;
  if (is_listed(sign, "\\approx \\simeq \\sim ≈ ~")) return Link::about;
  const std::vector<std::string> words = words_of(gap);
  const auto has = [&](WordList list) {
    return std::ranges::any_of(words,
                               [&](const std::string& word) { return is_listed(word, list); });
  };
  if (starts_other_case(gap)) return Link::choice;
  if (has("so thus therefore hence then wrong incorrect mistake actually wait final rather"))
    return Link::none;
  if (has("interpretation")) return Link::choice;
  const bool offers = has("maybe possibly perhaps could might may alternatively though unless") ||
                      has("versus vs otherwise case guess option candidate possibility") ||
                      std::ranges::any_of(words, is_or_word) || gap.find("或") != npos;
  const bool labels_case = sign.ends_with(':') && has("with without assuming");
  const bool has_cases =
      !words.empty() && (words[0] == "if" || labels_case) && gap.find(". ") == npos;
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
  if (has_bullet) return Link::list;
  return has_stop || !has("and") ? Link::none : Link::list;
}

/// Where the math that holds a box ends, so that what follows starts as prose.
std::size_t end_of_math(std::string_view text, Extent box) {
  const std::size_t size = std::min(box.start, bytes_around);
  const std::string_view before = text.substr(box.start - size, size);
  const std::string_view rest = text.substr(box.end, longest_gap_between_boxes);
  const std::size_t dollar = rest.find('$');
  const bool in_dollars = std::ranges::count(before.substr(before.rfind('\n') + 1), '$') % 2 == 1;
  const bool is_near = dollar != npos && words_of(rest.substr(0, dollar)).empty();
  if (is_near && rest.substr(dollar).starts_with("$$")) return box.end + dollar + 2;
  if (dollar != npos && in_dollars) return box.end + dollar + 1;
  return box.end;
}

/// Without delimiters, since a stretch of text may hold only one of a pair.
std::vector<Piece> pieces_of(std::string_view text) {
  std::string bare = without_text_commands(text);
  for (std::size_t at = 0; at < bare.size(); ++at) {
    if (bare[at] == '\\' && is_any_of(bare[at + 1], "$()[]")) bare[at] = bare[at + 1] = ' ';
    if (bare[at] == '$') bare[at] = ' ';
  }
  return trimmed(bare, " \n.").empty() ? std::vector<Piece>() : read_prose(bare);
}

/// The sentence before a box, which may end on the line above it.
std::vector<Piece> pieces_before(std::string_view text, std::size_t start) {
  const std::size_t size = std::min(start, longest_gap_between_boxes);
  std::string_view before = text.substr(start - size, size);
  const std::size_t last_word = before.find_last_not_of(" \n$\\[(*");
  const std::size_t line = last_word == npos ? npos : before.rfind('\n', last_word);
  before.remove_prefix(line + 1);
  const std::string sentences = without_abbreviation_points(std::string(before));
  return pieces_of(std::string_view(sentences).substr(sentences.rfind(". ") + 1));
}

/// The number in "7 = \boxed{42}" or "\boxed{41} \approx 44", where that is a whole side.
std::optional<std::string> number_equal_to(const Piece& neighbour, bool is_before) {
  if (!neighbour.is_math()) return std::nullopt;
  const std::string chain = replaced(neighbour.text, "\\approx", "=");
  const std::vector<std::string_view> sides = split(chain, '=');
  if (sides.size() < 2 || !trimmed(is_before ? sides.back() : sides[0]).empty())
    return std::nullopt;
  const std::string_view side = trimmed(sides[is_before ? sides.size() - 2 : 1]);
  const std::string_view digits = is_before ? side : trimmed(side, "\\% ");
  const bool is_number = !digits.empty() && digits.find_first_not_of("0123456789.-") == npos;
  // 33.3 buses are rounded up.
  if (is_before && chain != neighbour.text && side.find('.') != npos) return std::nullopt;
  return is_number ? std::optional(std::string(side)) : std::nullopt;
}

/// The sum in "is 15 + 27 = \boxed{32}". After other words, it may be only part of a side.
std::optional<std::string> sum_equal_to(Pieces before) {
  const Piece& last = piece_at(before, before.size() - 1);
  const Piece& lead = piece_at(before, before.size() - 2);
  const std::string_view chain = trimmed(last.text);
  if (!last.is_math() || !chain.ends_with('=') || !(lead.is_mark(':') || is_copula(lead)))
    return std::nullopt;
  const std::string_view side = chain.substr(0, chain.size() - 1);
  const std::string signs = replaced(replaced(side, "\\times", "*"), "\\cdot", "*");
  const bool is_sum = is_digit(chain[0]) && signs.find_first_not_of("0123456789+-* ") == npos;
  return is_sum ? std::optional(std::string(side)) : std::nullopt;
}

bool is_struck_out(std::string_view text, std::size_t start) {
  const std::size_t size = std::min(start, longest_gap_between_boxes);
  std::string_view line = text.substr(start - size, size);
  line.remove_prefix(line.rfind('\n') + 1);
  const auto is_open = [line](std::string_view opener, std::string_view closer) {
    return line.find(opener) != npos && line.find(closer, line.rfind(opener)) == npos;
  };
  const bool has_tildes = line.find("~~") != npos &&
                          text.substr(start, longest_gap_between_boxes).find("~~") != npos &&
                          (line.size() - replaced(line, "~~", "").size()) % 4 == 2;
  return has_tildes || is_open("<del>", "</del>") || is_open("<strike>", "</strike>");
}

/// A box with the formula that it is in, and the words on both sides.
struct Context {
  Context(std::string_view text, const Box& box)
      : formula(formula_around(text, box.extent)),
        before(pieces_before(text, formula.start)),
        after(pieces_of(text.substr(formula.end, bytes_around))),
        is_struck(is_struck_out(text, formula.start)) {
    is_alone = formula.start == box.extent.start && formula.end == box.extent.end;
    value = trimmed(box.content);
    if (is_alone) return;
    value = text.substr(formula.start, formula.end - formula.start);
    for (const std::string_view delimiter : {"\\$", "$", "**", "`"})
      value = replaced(value, delimiter, "");
  }

  bool is_denied() const {
    return is_struck || is_denied_by(before) || is_rejected_by(after) || is_spoken_of(after) ||
           is_changed_by(after, value);
  }

  std::vector<std::string> rivals() const {
    const Piece& last = piece_at(before, before.size() - 1);
    const bool ends_chain = is_alone && piece_at(after, 1).type != Piece::Type::word;
    std::vector<std::string> found;
    for (const auto& rival :
         {rival_before(before), rival_after(after, false), number_equal_to(last, true),
          is_alone && piece_at(after, 0).ends_sentence() ? sum_equal_to(before) : std::nullopt,
          ends_chain ? number_equal_to(piece_at(after, 0), false) : std::nullopt}) {
      if (rival) found.push_back(*rival);
    }
    return found;
  }

  Extent formula;
  std::vector<Piece> before;
  std::vector<Piece> after;
  bool is_struck;
  std::string value;
  /// The formula is no more than the box.
  bool is_alone;
};

/// Puts the boxes that are listed or hedged before the last one in front of its value.
/// Gives where the first of them starts.
std::size_t add_listed(std::string_view text, std::span<const Box> earlier, std::size_t start,
                       BoxReading reading, std::string& value) {
  std::string next = value;
  for (auto box = earlier.rbegin(); box != earlier.rend(); ++box) {
    if (box->extent.end > start) continue;
    const std::string_view link = link_of(text.substr(box->extent.end, start - box->extent.end));
    if (link == Link::none || value.size() > most_answer_bytes) break;
    std::string own(trimmed(box->content));
    start = box->extent.start;
    if (own == next) continue;
    if (reading == BoxReading::in_context) {
      const Context context(text, *box);
      if (context.is_denied()) break;
      own = context.value;
      start = context.formula.start;
    }
    value.insert(0, own + std::string(link));
    next = std::move(own);
  }
  return start;
}

bool is_numeral(std::string_view text) { return text.find_first_not_of("0123456789.,-") == npos; }

/// A unit of one word that ends the sentence. A longer one might be read only in part.
std::string unit_in(Pieces after) {
  const Piece& word = piece_at(after, 0);
  const bool is_last = word.type == Piece::Type::word && piece_at(after, 1).ends_sentence();
  return is_last && is_unit_word(word.text) ? word.text : "";
}

std::string half_of_day(std::string_view after) {
  const std::string bare = lowered(replaced(trimmed(after, " \\)"), ".", ""));
  const std::string_view word = leading(bare, is_letter);
  return std::string(is_listed(word, "am pm") ? word : "");
}

Boxed boxed_in(std::string_view text, std::span<const Box> earlier, Context context) {
  Boxed boxed{.value = context.value, .end = end_of_math(text, context.formula)};
  const std::size_t start =
      add_listed(text, earlier, context.formula.start, BoxReading::in_context, boxed.value);
  if (start != context.formula.start) context.before = pieces_before(text, start);
  boxed.value = with_option_after(std::move(boxed.value), context.after);
  boxed.rivals = context.rivals();
  if (scale_of(piece_at(context.after, 0).text)) boxed.scale = context.after[0].text;
  if (boxed.scale.empty() && is_numeral(boxed.value)) boxed.unit = unit_in(context.after);
  if (boxed.value.find(':') != npos && is_numeral(replaced(boxed.value, ":", "")))
    boxed.unit = half_of_day(text.substr(boxed.end, longest_gap_between_boxes));
  return boxed;
}

}  // namespace

std::optional<Boxed> last_boxed(std::string_view text, BoxReading reading) {
  const std::vector<Box> all = find_boxes(text);
  if (all.empty()) return std::nullopt;
  std::span<const Box> boxes = all;
  const std::size_t end = end_of_math(text, all.back().extent);
  if (reading == BoxReading::content) {
    Boxed boxed{.value = std::string(trimmed(all.back().content)), .end = end};
    add_listed(text, boxes.first(boxes.size() - 1), all.back().extent.start, reading, boxed.value);
    return boxed;
  }
  for (std::vector<std::string_view> denied; !boxes.empty() && denied.size() < most_denied;) {
    const Box& box = boxes.back();
    boxes = boxes.first(boxes.size() - 1);
    Context context(text, box);
    if (std::ranges::count(denied, box.content) == 0 && !context.is_denied())
      return boxed_in(text, boxes, std::move(context));
    denied.push_back(box.content);
  }
  return Boxed{.value = "", .end = end};
}

}  // namespace rollmark::math
