#include "math/find/statements.h"

#include <algorithm>
#include <array>

#include "base/strings.h"
#include "math/find/assertion.h"
#include "math/find/closing.h"
#include "math/find/denial.h"
#include "math/find/mention.h"
#include "math/find/rivals.h"
#include "math/letters.h"

namespace rollmark::math {
namespace {

using Type = Piece::Type;

// Each mark costs a bounded amount of work, and so do all of them together.
constexpr std::size_t most_marks = 40;
constexpr std::size_t bytes_before = 200;
constexpr std::size_t usual_bytes_after = 300;
constexpr std::size_t most_bytes_after = 4000;

enum class Style { phrase, line, tag };

struct Mark {
  std::size_t start;
  std::size_t end;
  Style style;
};

constexpr auto spellings = std::to_array<std::pair<std::string_view, Style>>({
    {"answer", Style::phrase},
    {"correct option", Style::phrase},
    {"correct choice", Style::phrase},
    {"final result", Style::phrase},
    {"答案", Style::phrase},
    {"respuesta", Style::phrase},
    {"réponse", Style::phrase},
    {"antwort", Style::phrase},
    {"Ответ", Style::phrase},
    {"####", Style::line},
    {"\na:", Style::line},
    {"\nans:", Style::line},
});

/// The last ones first.
std::vector<Mark> find_marks(std::string_view text) {
  const std::string lower = '\n' + lowered(text);
  std::vector<Mark> marks;
  for (const auto& [spelling, style] : spellings) {
    for (auto at = find_text(lower, spelling); at != npos;
         at = find_text(lower, spelling, at + spelling.size())) {
      Mark mark{std::max<std::size_t>(at, 1) - 1, at - 1 + spelling.size(), style};
      if (style == Style::phrase && char_at(lower, mark.end + 1) == 's') ++mark.end;
      if (style == Style::phrase && is_letter(char_at(text, mark.end)) && is_ascii(spelling[0]))
        continue;
      if (char_at(text, mark.end) == '>') mark.style = Style::tag;
      if (char_at(text, mark.start - 1) != '/') marks.push_back(mark);
    }
  }
  std::ranges::sort(marks, std::greater(), &Mark::start);
  marks.resize(std::min(marks.size(), most_marks));
  return marks;
}

/// The text after a mark, cut at the end of a paragraph or a line where it is long.
std::string_view text_after(std::string_view text, std::size_t start) {
  const std::string_view rest = text.substr(start, most_bytes_after);
  const std::size_t paragraph = rest.find("\n\n", usual_bytes_after);
  if (paragraph != npos || rest.size() < most_bytes_after) return rest.substr(0, paragraph);
  const std::size_t line = rest.rfind('\n');
  return rest.substr(0, line == npos ? rest.rfind(". ") + 1 : line);
}

std::size_t skip_to_value(Pieces pieces, std::size_t at) {
  while (at < pieces.size() && (is_filler(pieces[at]) || pieces[at].is_mark(':') ||
                                pieces[at].is_mark(',') || pieces[at].type >= Type::line)) {
    ++at;
  }
  return at;
}

/// What follows a mark's "is" or colon. `is_label` is for "Answer:", where a sentence may follow.
std::optional<Statement> value_at(Pieces pieces, std::size_t from, bool is_label) {
  const std::size_t at = skip_to_value(pieces, from);
  if (at == pieces.size()) return std::nullopt;
  if (pieces[at].is_math()) {
    const Mention mention = mention_at(pieces, at);
    const bool is_subject =
        mention.end < pieces.size() && pieces[mention.end].is_word("is equals has");
    auto asserted = is_subject ? asserted_value(pieces.subspan(at), true) : std::nullopt;
    // With no value, it still keeps an earlier statement from counting.
    return Statement{.value = mention.is_void ? "" : asserted.value_or(mention.text)};
  }
  if (pieces[at].is_word("not") && !words_at(pieces, at)) return std::nullopt;
  const std::size_t clause = pieces[at].is_word("that") ? at + 1 : at;
  const auto words = words_at(pieces, clause);
  const bool has_verb = words && std::ranges::any_of(split(*words, ' '), [](std::string_view word) {
                          return is_listed(word, "is are was");
                        });
  if (words && !has_verb) return Statement{.value = *words, .is_weak = !is_label};
  if (!is_label && clause == at && !pieces[at].is_word("the a an")) return std::nullopt;
  if (is_tentative(pieces.subspan(clause).first(std::min<std::size_t>(3, pieces.size() - clause))))
    return std::nullopt;
  const auto value = asserted_value(pieces.subspan(clause), true);
  if (!value) return std::nullopt;
  return Statement{.value = *value, .is_direct = false, .is_weak = !is_label};
}

/// "The answer to this question should be", and "Final answer:".
std::optional<Statement> read_phrase(Pieces before, Pieces after) {
  constexpr std::size_t longest_link = 9;
  const auto stop = std::ranges::find_if(before.rbegin(), before.rend(), &Piece::ends_sentence);
  before = before.last(stop - before.rbegin());
  const auto end = std::ranges::find_if(after, &Piece::ends_sentence);
  const bool asks = end != after.end() && end->text == "?";
  const auto clause = std::ranges::find_if(before.rbegin(), before.rend(), [](const Piece& piece) {
    return piece.is_mark(',') || piece.is_mark(';') || piece.is_word("so but");
  });
  const Pieces lead = before.last(clause - before.rbegin());
  const bool supposes =
      has_word(lead,
               "if say says said claims claimed check verify confirm test people glance initially "
               "format") ||
      (has_word(before, "if without otherwise") && piece_at(after, 0).is_word("would"));
  const bool disowns =
      has_word(lead, "don't") || is_denied_by(lead) ||
      piece_at(lead, lead.size() - 1).is_word("wrong incorrect common tempting naive to");
  if (asks || supposes || disowns || is_tentative(lead) || after.empty()) return std::nullopt;

  const bool is_heading =
      before.size() <= 3 && (before.empty() || before.back().is_word("final the correct my"));
  if (after[0].is_mark(':')) return value_at(after, 1, true);
  if (after[0].is_word("'s")) return value_at(after, 1, false);
  if (after[0].is_math() && after[0].text[0] == '=') return value_at(after, 0, true);
  if (is_heading && (after[0].type == Type::line || after[0].is_math()))
    return value_at(after, 0, true);
  for (std::size_t at = 0; at < std::min(after.size(), longest_link); ++at) {
    if (after[at].ends_sentence() || after[at].is_word("not isn't cannot might could may")) break;
    if (after[at].is_word("is are be equals es est ist lautet") || after[at].is_mark(':')) {
      return value_at(after, at + 1, at + 1 < after.size() && after[at + 1].is_mark(':'));
    }
    if (at == 0 && !after[0].is_word("to for in here should would must will has then therefore "
                                     "seems appears choice option final finale")) {
      break;
    }
  }
  return std::nullopt;
}

/// "#### 1. Find x" and "#### Step 2" are headings, so only a value that fills its line counts.
std::optional<Statement> read_line(std::string_view rest) {
  constexpr std::size_t most_nouns = 2;
  rest = trimmed(rest);
  const std::string_view text = rest.substr(0, rest.find('\n'));
  const std::vector<Piece> pieces = read_prose(std::string(prose_anchor).append(text));
  const Pieces line = Pieces(pieces).subspan(1);
  const bool is_last = text.size() == rest.size();
  if (line.empty() || !line[0].is_math()) {
    if (!is_last || !has_math(line)) return is_last ? value_at(line, 0, true) : std::nullopt;
    const auto value = stated_value(line);
    return value ? std::optional(Statement{.value = *value, .is_direct = false}) : std::nullopt;
  }
  const Mention mention = mention_at(line, 0);
  const Pieces tail = line.subspan(mention.end);
  const auto is_word = [](const Piece& piece) { return piece.type == Type::word; };
  const std::string_view title =
      trimmed(text.substr(leading(text, [](char c) { return !is_letter(c); }).size()));
  const bool has_title = !title.empty() && is_upper(title[0]) && is_lower(char_at(title, 1)) &&
                         is_digit(trimmed(text, "* ")[0]) && std::ranges::any_of(tail, is_word);
  const bool is_heading =
      has_title || (!tail.empty() && !is_word(tail[0]) && std::ranges::any_of(tail, is_word));
  const bool is_long = std::ranges::count_if(tail, is_word) > std::ptrdiff_t{most_nouns};
  if (is_heading || (is_long && !is_last)) return std::nullopt;
  return Statement{.value = mention.is_void ? "" : mention.text};
}

std::optional<Statement> read_tag(std::string_view rest) {
  const std::string_view inside = trimmed(rest.substr(0, rest.find("</")));
  if (inside.empty() || inside == "..." || inside == "answer here") return std::nullopt;
  // The grader turns to the sentence's value if this is no formula.
  if (inside.find(". ") == npos && inside.find('\n') == npos)
    return Statement{.value = std::string(inside)};
  const auto closing = closing_value(inside);
  return Statement{.value = closing ? closing->value : std::string(inside)};
}

std::optional<Statement> read_mark(std::string_view text, const Mark& mark) {
  if (mark.style == Style::tag) return read_tag(text.substr(mark.end + 1, most_bytes_after));
  const std::string_view rest = text_after(text, mark.end);
  if (mark.style == Style::line) return read_line(rest);
  std::string_view before = text.substr(0, mark.start);
  before.remove_prefix(before.size() - std::min(before.size(), bytes_before));
  before.remove_prefix(before.rfind('\n') + 1);
  const std::vector<Piece> pieces =
      read_prose(std::string(before).append(prose_anchor).append(rest));
  const auto anchor = std::ranges::find(pieces, Type::anchor, &Piece::type);
  if (anchor == pieces.end()) return std::nullopt;
  return read_phrase({pieces.begin(), anchor}, {anchor + 1, pieces.end()});
}

std::vector<Piece> lead_of(std::string_view text, const Mark& mark) {
  constexpr std::size_t reach = 60;
  const std::size_t size = std::min(mark.start, reach);
  return read_prose(text.substr(mark.start - size, size));
}

/// As in "Alternatively, the answer is" and "Or the answer is".
bool follows_offer(std::string_view text, const Mark& mark) {
  const std::vector<Piece> lead = lead_of(text, mark);
  return is_offered(
      lead, lead.size() - (piece_at(lead, lead.size() - 1).is_word("final correct") ? 1 : 0));
}

/// As in "If that is wrong, the answer is".
bool is_conditional(std::string_view text, const Mark& mark) {
  const std::vector<Piece> lead = lead_of(text, mark);
  const auto stop = std::ranges::find_if(lead.rbegin(), lead.rend(), &Piece::ends_sentence);
  return has_word({stop.base(), lead.end()}, "if");
}

/// As in "In hours, the answer is".
bool converts(std::string_view text, const Mark& mark) {
  const std::vector<Piece> lead = lead_of(text, mark);
  const std::size_t size = lead.size();
  return piece_at(lead, size - 4).is_word("in") && is_unit(piece_at(lead, size - 3));
}

/// Whether the text ends on the "3. The" of a list's next line.
bool starts_next_item(std::string_view gap) {
  const std::size_t line = gap.find('\n');
  if (line == npos) return false;
  const std::string_view item = trimmed(gap.substr(line));
  return !item.starts_with("the") && trimmed(item, "0123456789.)- ") == "the";
}

/// Whether a mark only adds to the one before it.
bool adds_to(std::string_view text, const Mark& earlier, const Mark& later) {
  constexpr std::size_t longest_gap = 80;
  if (later.start < earlier.end || later.start - earlier.end > longest_gap) return false;
  const std::string gap = lowered(text.substr(earlier.end, later.start - earlier.end));
  if (later.style == Style::tag) {
    const std::size_t end = gap.rfind("</answer>");
    if (end == npos) return false;
    const std::string_view link = trimmed(std::string_view(gap).substr(end + 9), " \n,;/(<");
    return link.empty() || link == "and" || link == "or" || link.starts_with("or ");
  }
  return follows_offer(text, later) || starts_other_case(gap) || starts_next_item(gap);
}

}  // namespace

std::optional<Statement> last_statement(std::string_view text) {
  const std::vector<Mark> marks = find_marks(text);
  for (std::size_t at = 0; at < marks.size(); ++at) {
    std::optional<Statement> statement = read_mark(text, marks[at]);
    if (!statement) continue;
    statement->position = marks[at].end;
    statement->is_weak |=
        lowered(text.substr(marks[at].start, 3)) == "\na:" || converts(text, marks[at]);
    statement->is_offered = follows_offer(text, marks[at]) || is_conditional(text, marks[at]);
    const bool has_rival = at + 1 < marks.size() && adds_to(text, marks[at + 1], marks[at]);
    const auto rival = has_rival ? read_mark(text, marks[at + 1]) : std::nullopt;
    if (rival && rival->value != statement->value)
      statement->value = rival->value + " or " + statement->value;
    return statement;
  }
  return std::nullopt;
}

}  // namespace rollmark::math
