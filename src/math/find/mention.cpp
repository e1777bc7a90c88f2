#include "math/find/mention.h"

#include <algorithm>

#include "math/find/changes.h"
#include "math/find/denial.h"
#include "math/find/options.h"
#include "math/find/rivals.h"
#include "math/letters.h"
#include "math/read/labels.h"
#include "math/read/units.h"

namespace rollmark::math {
namespace {

using Type = Piece::Type;

constexpr std::size_t most_nouns_in_mention = 4;
constexpr std::size_t most_answer_words = 5;
constexpr std::string_view parts =
    "half halves third thirds quarter quarters fourth fourths fifth fifths sixth sixths seventh "
    "sevenths eighth eighths ninth ninths tenth tenths";

/// Takes "square feet" and "miles per hour", but of "dollars per shirt" only "dollars".
std::size_t take_unit(Pieces pieces, std::size_t at, std::string& text) {
  while (true) {
    const Piece& piece = piece_at(pieces, at);
    const bool leads_on = piece.is_word("per square sq cubic") && is_unit(piece_at(pieces, at + 1));
    const bool ends_fraction = is_letter(text.back()) && piece.is_word(parts);
    if (!leads_on && !ends_fraction && !is_unit(piece)) return at;
    text += ' ' + piece.text;
    ++at;
  }
}

std::size_t after_nouns(Pieces pieces, std::size_t at) {
  for (std::size_t count = 0; count < most_nouns_in_mention; ++count, ++at) {
    const Piece& piece = piece_at(pieces, at);
    if (piece.type != Type::word || piece.is_word("and or") || is_copula(piece)) break;
  }
  return at;
}

/// An operation in words, as in "3 over 4": its sign, and where its second operand is.
std::optional<std::pair<std::string, std::size_t>> spoken_operation(Pieces pieces, std::size_t at) {
  const Piece& word = piece_at(pieces, at);
  const bool is_out_of = word.is_word("out") && piece_at(pieces, at + 1).is_word("of");
  const std::size_t next = is_out_of || piece_at(pieces, at + 1).is_word("by") ? at + 2 : at + 1;
  // With a noun after it, the second number is no operand: "3 times 2 days ago".
  const Piece& after = piece_at(pieces, next + 1);
  if (!piece_at(pieces, next).is_math() || (after.type == Type::word && !is_copula(after)))
    return std::nullopt;
  if (word.is_word("times multiplied")) return std::pair(" * ", next);
  const bool is_chance =
      word.is_word("in") && pieces[at - 1].text == "1" && pieces[next].text.size() < 4;
  if (word.is_word("over divided") || is_chance || is_out_of) return std::pair(" / ", next);
  return std::nullopt;
}

/// Whether a line holds one number, and so does the next.
bool stands_in_column(Pieces pieces, std::size_t at) {
  return piece_at(pieces, at - 2).type == Type::line && is_digits(pieces[at - 1].text) &&
         piece_at(pieces, at).type == Type::line && is_digits(piece_at(pieces, at + 1).text) &&
         piece_at(pieces, at + 2).ends_sentence();
}

/// What joins the math before `at` to more math: its text, and where that math is.
std::optional<std::pair<std::string, std::size_t>> link_at(Pieces pieces, std::size_t at,
                                                           bool takes_comma, bool in_list) {
  const auto math_at = [&](std::size_t place) { return piece_at(pieces, place).is_math(); };
  if (math_at(at)) return std::pair(" ", at);
  if (auto operation = spoken_operation(pieces, at)) return operation;
  const std::size_t base = piece_at(pieces, at).is_word("in") ? at + 1 : at;
  if (piece_at(pieces, base).is_word("base") && math_at(base + 1))
    return std::pair(" base ", base + 1);
  if (stands_in_column(pieces, at)) return std::pair(", ", at + 1);

  const bool is_ratio = piece_at(pieces, at).is_word("to") && is_digits(pieces[at - 1].text);
  if (is_ratio && is_digits(piece_at(pieces, at + 1).text)) return std::pair(" to ", at + 1);
  const bool has_comma = piece_at(pieces, at).is_mark(',') || piece_at(pieces, at).is_mark(';');
  if (has_comma && !takes_comma) return std::nullopt;
  const std::size_t next = has_comma ? at + 1 : after_nouns(pieces, at);
  if (math_at(next) && has_comma) return std::pair(", ", next);
  if (math_at(next) && is_any_of(pieces[next].text[0], "+*/=")) return std::pair(" ", next);
  // "24 eggs, or 2 cartons" says one thing twice.
  const Piece& other_noun = piece_at(pieces, next + 2);
  const bool restates = next > at && is_noun(other_noun) && other_noun.text != pieces[at].text;
  const bool joins =
      piece_at(pieces, next).is_word("and") || (piece_at(pieces, next).is_word("or") && !restates);
  if (joins && math_at(next + 1)) return std::pair(' ' + pieces[next].text + ' ', next + 1);
  const std::size_t line = piece_at(pieces, next).type == Type::stop ? next + 1 : next;
  const bool has_bullet =
      piece_at(pieces, line).type == Type::line && piece_at(pieces, line + 1).type == Type::bullet;
  if (in_list && has_bullet && math_at(line + 2)) return std::pair(", ", line + 2);
  return std::nullopt;
}

/// As LaTeX, for the parser to read whole.
std::string rest_of_sentence(Pieces pieces) {
  std::string text;
  for (const Piece& piece : pieces) {
    if (piece.ends_sentence()) break;
    text += piece.type == Type::word ? "\\text{ " + piece.text + " }" : piece.text;
  }
  return text;
}

bool is_arithmetic(std::string_view text) {
  return text.find_first_not_of("0123456789.+-*/() ") == npos;
}

/// Where the 48 of "is 48" or ", which equals 48" is, if it ends its sentence.
std::optional<std::size_t> number_said_equal(Pieces pieces, std::size_t at) {
  if (piece_at(pieces, at).is_mark(',') && piece_at(pieces, at + 1).is_word("which that")) at += 2;
  if (!piece_at(pieces, at).is_word("is equals")) return std::nullopt;
  do {
    ++at;
  } while (piece_at(pieces, at)
               .is_word("equal to the same as exactly about roughly approximately around"));
  const Piece& number = piece_at(pieces, at);
  const bool is_last = number.is_math() && piece_at(pieces, at + 1).ends_sentence();
  return is_last && is_arithmetic(number.text) ? std::optional(at) : std::nullopt;
}

/// The math at a place, and all that is linked to it.
Mention linked_values(Pieces pieces, std::size_t start) {
  const Piece& before = piece_at(pieces, start - 1);
  const bool takes_comma = !before.is_word("after in for at on when if with since over by from");
  Mention mention{.text = pieces[start].text, .start = start};
  std::size_t bare_size = mention.text.size();
  bool has_operator = false;
  mention.end = take_unit(pieces, start + 1, mention.text);
  while (const auto link = link_at(pieces, mention.end, takes_comma, before.type == Type::bullet)) {
    // In "3 years + 8 years = 11 years", only the result keeps its unit.
    const char sign = pieces[link->second].text[0];
    has_operator |= is_any_of(sign, "+*/");
    const bool has_label = is_label(trimmed(std::string_view(mention.text).substr(bare_size)));
    if (has_operator && has_label && is_any_of(sign, "+*/=")) mention.text.resize(bare_size);
    mention.text += link->first + pieces[link->second].text;
    bare_size = mention.text.size();
    mention.end = take_unit(pieces, link->second + 1, mention.text);
  }
  return mention;
}

}  // namespace

Mention mention_at(Pieces pieces, std::size_t start) {
  const Piece& before = piece_at(pieces, start - 1);
  Mention mention = linked_values(pieces, start);
  const bool starts_clause =
      before.type > Type::math || is_copula(before) || before.is_word("so thus therefore hence");
  const auto equal = number_said_equal(pieces, mention.end);
  if (equal && starts_clause && is_arithmetic(mention.text)) {
    const bool rounds = pieces[*equal - 1].is_word("about roughly approximately around");
    mention.text += (rounds ? " \\approx " : " = ") + pieces[*equal].text;
    mention.end = *equal + 1;
  }
  const bool has_unit = pieces[mention.end - 1].type == Type::word;
  const Pieces after = pieces.subspan(mention.end);
  mention.is_void = is_changed_by(after, mention.text) || is_rejected_by(after);
  if (const auto rival = rival_after(after, has_unit)) mention.text += " or " + *rival;
  if (mention.text.ends_with(" -")) mention.text.resize(mention.text.size() - 2);
  mention.text = with_option_after(std::move(mention.text), after);
  return mention;
}

std::string with_unit(Pieces pieces, std::size_t at) {
  std::string text = pieces[at].text;
  take_unit(pieces, at + 1, text);
  return text;
}

bool is_unit(const Piece& piece) {
  if (piece.type != Type::word || piece.is_word("in")) return false;
  return is_unit_word(piece.text) || scale_of(piece.text) ||
         piece.is_word("degree degrees squared cubed factorial");
}

bool is_noun(const Piece& piece) {
  if (is_copula(piece) || is_negation(piece.text)) return false;
  return piece.type == Type::word && !piece.is_word(
                                         "if when depending unless i i'm or and but since because "
                                         "as instead too in maybe perhaps");
}

std::optional<std::string> words_at(Pieces pieces, std::size_t start) {
  if (piece_at(pieces, start).is_word("all") && piece_at(pieces, start + 1).is_word("real reals"))
    return rest_of_sentence(pieces.subspan(start));
  std::string words;
  std::size_t at = start;
  for (; piece_at(pieces, at).type == Type::word; ++at) {
    if (pieces[at].is_word("because since as") && at > start) break;
    if (at == start + most_answer_words ||
        pieces[at].is_word("correct right wrong incorrect consistent valid reasonable same sound "
                           "solid accurate complete confirmed verified done clear unclear unknown "
                           "answer it that this fine good below above follows following given what "
                           "how helpful straightforward tedious sure satisfied unchanged solved")) {
      return std::nullopt;
    }
    words += (at == start ? "" : " ") + pieces[at].text;
  }
  if (words.empty() || piece_at(pieces, at).is_math() || piece_at(pieces, at).is_mark(':')) {
    return std::nullopt;
  }
  return words;
}

bool is_copula(const Piece& piece) {
  return piece.is_word(
      "is are was were be it's that's equals equal becomes remains gives yields get obtain "
      "sums amounts totals simplifies evaluates reduces comes es est ist lautet");
}

bool is_filler(const Piece& piece) {
  return piece.is_word(
      "indeed definitely therefore thus then hence simply just exactly precisely clearly actually "
      "also still now again approximately about roughly around probably likely most equal to out "
      "us either option choice letter only of course equivalent identical");
}

bool is_tentative(Pieces pieces) {
  for (std::size_t at = 0; at < pieces.size(); ++at) {
    const Piece& piece = pieces[at];
    const bool plans =
        piece.is_word("we i") && piece_at(pieces, at + 1).is_word("need must have should will") &&
        (piece_at(pieces, at + 2).is_word("to") || !pieces[at + 1].is_word("need have"));
    const bool is_partial = piece.is_word("so thus") && piece_at(pieces, at + 1).is_word("far");
    const bool wavers = piece.is_word("could may") && piece_at(pieces, at + 1).is_word("be also");
    if (plans || is_partial || wavers || (piece.type == Type::stop && piece.text == "?") ||
        piece.is_word("maybe perhaps whether suppose assume assuming let let's try trying tried "
                      "alternatively unable cannot can't couldn't unsure wait hmm thought might "
                      "next consider whichever")) {
      return true;
    }
  }
  return false;
}

}  // namespace rollmark::math
