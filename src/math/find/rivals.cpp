#include "math/find/rivals.h"

#include <algorithm>
#include <array>

#include "base/strings.h"
#include "math/find/changes.h"
#include "math/find/mention.h"
#include "math/letters.h"
#include "math/read/labels.h"
#include "math/read/vocabulary.h"

namespace rollmark::math {
namespace {

using Type = Piece::Type;

bool is_or(const Piece& piece) { return piece.type == Type::word && is_or_word(piece.text); }

bool is_hedge(const Piece& piece) {
  return piece.is_word(
      "maybe possibly perhaps could might may alternatively alternately alternative else otherwise "
      "possible possibility guess backup");
}

bool offers_another(const Piece& first, const Piece& second) {
  return (first.is_word("if") && second.is_word("not")) ||
         (first.is_word("failing") && second.is_word("that")) ||
         (first.is_word("second") && second.is_word("choice"));
}

bool is_bare_number(std::string_view text) {
  for (const std::string_view sign : {"plus ", "minus "}) consume(text, sign);
  const std::string digits = replaced(replaced(text, "\\frac", ""), "\\%", "");
  return std::ranges::any_of(digits, is_digit) &&
         digits.find_first_not_of("0123456789.,/(){}+-% ") == npos;
}

/// "15 is also possible", or "15 as a backup".
bool is_offered_after(Pieces rest) {
  const auto end =
      std::ranges::find_if(rest, [](const Piece& piece) { return piece.type != Type::word; });
  const Pieces words = rest.first(std::min<std::size_t>(6, end - rest.begin()));
  if (piece_at(words, 0).is_word("as")) return std::ranges::any_of(words, is_hedge);
  return piece_at(words, 0).is_word("is would could might may works seems also") &&
         (has_word(words, "also possible plausible likely") || words.back().is_word("too well")) &&
         std::ranges::none_of(words, is_negation, &Piece::text);
}

/// A bare number that ends its sentence a word or two after the answer is joined to it by something
/// that is not understood, unless that is a preposition.
bool stands_beside(Pieces after, std::size_t at) {
  const Pieces between = after.first(at);
  const Piece& next = piece_at(after, at + 1);
  const bool follows_word = at > 0 && between.back().type == Type::word;
  if (at > 2 || !is_bare_number(after[at].text) ||
      (follows_word ? !next.ends_sentence() : next.type == Type::word))
    return false;
  if (std::ranges::count(between, Type::line, &Piece::type) > 0 || next.is_mark(':')) return false;
  if (std::ranges::count(between, Type::stop, &Piece::type) > 0)
    return at == 1 || between[0].is_word("vs");
  return !has_word(between,
                   "of for at in on by per from after since when if with not than modulo base") &&
         std::ranges::none_of(between, is_copula);
}

/// "24 eggs, or 2 cartons" says one thing twice, in units that cannot be compared.
bool is_in_other_unit(Pieces after, std::size_t at, bool answer_has_unit) {
  const Piece& noun = piece_at(after, at + 1);
  if (std::ranges::any_of(after.first(at), is_hedge) || is_or(after[0]) || !is_noun(noun) ||
      is_offered_after(after.subspan(at + 1)))
    return false;
  return noun.text != after[0].text && !(answer_has_unit && is_unit(noun));
}

/// "6 if order matters, and 3 if not" or "6 if ..., otherwise 3".
bool has_cases(Pieces sentence) {
  if (has_word(sentence, "unless")) return true;
  if (!piece_at(sentence, 0).is_word("if assuming")) return false;
  const auto starts_case = [](const Piece& value, const Piece& word) {
    return value.is_math() && word.is_word("if when assuming");
  };
  return has_word(sentence, "otherwise else") ||
         std::ranges::adjacent_find(sentence, starts_case) != sentence.end();
}

/// "Otherwise", "if not", "but if" and "a chance it's" lead to one of several answers.
bool gives_other_case(Pieces before) {
  const auto turns = [](const Piece& word, const Piece& next) {
    return (word.is_word("if") && next.is_word("not instead")) ||
           (word.is_word("but") && next.is_word("if")) ||
           (word.is_word("chance") && next.is_word("it's"));
  };
  return has_word(before, "otherwise") || std::ranges::adjacent_find(before, turns) != before.end();
}

/// A bare number in a remark that goes on with the answer's sentence is a second answer, unless the
/// remark gives a reason or a list, or has a subject of its own: ", that is, 225", "and 10 are
/// both".
bool is_in_remark(Pieces sentence, std::size_t at) {
  if (at == 0 || at >= sentence.size() || !is_bare_number(sentence[at].text)) return false;
  const Pieces remark = sentence.first(at);
  const Piece& next = piece_at(sentence, at + 1);
  const bool is_bare = next.ends_sentence() || is_copula(next) || is_negation(next.text);
  if (!is_bare || !(remark[0].is_mark(',') || remark[0].is_word("and or some"))) return false;
  if (remark.back().is_word("of for at in on by per from to after than modulo base not"))
    return false;
  return std::ranges::any_of(remark, is_or) ||
         !has_word(remark, "the a its he she they since because as when where with if namely");
}

/// The number that a mere "and", "to", comma or operation joins to the answer after it:
/// "between 7 and", "one of 3, 4,", "3 added to".
std::optional<std::string> number_joined_before(Pieces before) {
  const auto last = std::ranges::find_if(before.rbegin(), before.rend(), &Piece::is_math);
  const Pieces link = before.last(last - before.rbegin());
  if (last == before.rend() || link.empty() || link.size() > 3 || !is_bare_number(last->text))
    return std::nullopt;
  const auto joins = [](const Piece& piece) {
    return piece.is_mark(',') || piece.is_mark(';') ||
           piece.is_word("and to through versus vs ie about approximately roughly");
  };
  const bool operates = is_operation_word(link[0]) && link.back().is_word("to from by than of");
  // "Dividing by 2, ..." only leads up to the answer.
  const Piece& lead = piece_at(before, before.size() - link.size() - 2);
  const bool ends_phrase =
      link[0].type == Type::mark && lead.type == Type::word && !is_copula(lead);
  const bool is_joined = operates || (std::ranges::all_of(link, joins) && !ends_phrase);
  return is_joined ? std::optional(last->text) : std::nullopt;
}

}  // namespace

bool starts_other_case(std::string_view gap) {
  const std::string lower = lowered(gap);
  return std::ranges::any_of(std::array{". if ", "; if ", "\nif ", "- if ", "but if ", "and if "},
                             [&lower](const char* start) { return lower.find(start) != npos; });
}

bool is_offered(Pieces pieces, std::size_t at) {
  constexpr std::size_t reach = 6;
  if (has_word(pieces.first(at), "unless otherwise") && is_copula(piece_at(pieces, at - 1)))
    return true;
  for (std::size_t back = 1; back <= std::min(at, reach); ++back) {
    const Piece& piece = pieces[at - back];
    if (is_or(piece) || is_hedge(piece)) return true;
    if (offers_another(piece_at(pieces, at - back - 1), piece)) return true;
    if (!is_filler(piece) && !is_copula(piece) && piece.type != Type::mark &&
        !piece.is_word("it answer the even equally well would as have been we i you one say argue"))
      break;
  }
  return false;
}

std::optional<std::string> rival_after(Pieces after, bool answer_has_unit) {
  const Pieces sentence(after.begin(), std::ranges::find_if(after, &Piece::ends_sentence));
  if (has_cases(sentence)) return "else";
  const bool is_open =
      is_or(piece_at(after, 0)) &&
      piece_at(after, 1).is_word("more less fewer greater higher lower something anything not");
  if (is_open && !piece_at(after, 2).is_word("precisely simply exactly")) return "otherwise";

  const std::size_t at = std::ranges::find_if(after, &Piece::is_math) - after.begin();
  if (at == after.size() || std::ranges::count(after.first(at), Type::stop, &Piece::type) > 2)
    return std::nullopt;
  const Pieces rest = after.subspan(at + 1);
  if (piece_at(rest, 0).text == "?" && piece_at(rest, 1).is_word("no")) return std::nullopt;
  const bool is_subject = piece_at(rest, 0).is_word("gives yields implies means shows");
  const bool is_doubted =
      at < sentence.size() && has_word(after.first(at), "maybe possibly perhaps");
  const bool is_rival = ((is_offered(after, at) || is_doubted) && !is_subject) ||
                        is_offered_after(rest) || is_in_remark(sentence, at) ||
                        stands_beside(after, at);
  if (!is_rival || is_in_other_unit(after, at, answer_has_unit)) return std::nullopt;
  return with_unit(after, at);
}

std::optional<std::string> rival_before(Pieces before) {
  if (gives_other_case(before)) return "else";
  if (auto number = number_joined_before(before)) return number;
  std::size_t at = before.size();
  std::string_view name;
  if (at > 0 && before[at - 1].is_math() && before[at - 1].text.ends_with('='))
    name = before[--at].text;
  bool is_offer = false;
  bool is_doubted = false;
  for (; at > 0 && !before[at - 1].is_math(); --at) {
    const Piece& piece = before[at - 1];
    is_offer |= is_or(piece);
    is_doubted |= is_hedge(piece);
    const bool is_light = is_or(piece) || is_hedge(piece) || is_filler(piece) || is_copula(piece) ||
                          piece.is_mark(',') || piece.is_word("it but");
    if (!is_light) return std::nullopt;
  }
  if (at == 0 || !(is_offer || is_doubted)) return std::nullopt;
  // In "3x = 12, or x = 4" the word means "that is".
  const std::string& value = before[at - 1].text;
  const bool is_equation = value.find('=') != npos;
  const std::string_view own_name = trimmed(name, "\\$(= ");
  if (is_equation ? trimmed(split(value, '=')[0]) != own_name : !name.empty()) return std::nullopt;
  return value;
}

}  // namespace rollmark::math
