#include "math/find/rivals.h"

#include <algorithm>

#include "core/strings.h"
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

bool is_bare_number(std::string_view text) {
  for (const std::string_view sign : {"plus ", "minus "}) consume(text, sign);
  const std::string digits = replaced(replaced(text, "\\frac", ""), "\\%", "");
  return std::ranges::any_of(digits, is_digit) &&
         digits.find_first_not_of("0123456789.,/(){}+-% ") == npos;
}

/// "15 is also possible".
bool is_offered_after(Pieces rest) {
  const auto end =
      std::ranges::find_if(rest, [](const Piece& piece) { return piece.type != Type::word; });
  const Pieces words = rest.first(std::min<std::size_t>(6, end - rest.begin()));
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
  if (std::ranges::any_of(after.first(at), is_hedge) || is_or(after[0]) || !is_noun(noun))
    return false;
  return noun.text != after[0].text && !(answer_has_unit && is_unit(noun));
}

}  // namespace

bool is_offered(Pieces pieces, std::size_t at) {
  constexpr std::size_t reach = 6;
  if (has_word(pieces.first(at), "unless otherwise") && is_copula(piece_at(pieces, at - 1)))
    return true;
  for (std::size_t back = 1; back <= std::min(at, reach); ++back) {
    const Piece& piece = pieces[at - back];
    if (is_or(piece) || is_hedge(piece)) return true;
    if (!is_filler(piece) && !is_copula(piece) && piece.type != Type::mark &&
        !piece.is_word("it answer the even well would as have been we i you one say argue"))
      break;
  }
  return false;
}

std::optional<std::string> rival_after(Pieces after, bool answer_has_unit) {
  const Pieces sentence(after.begin(), std::ranges::find_if(after, &Piece::ends_sentence));
  if (piece_at(after, 0).is_word("if") && has_word(sentence, "otherwise else")) return "else";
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
  const bool is_rival =
      (is_offered(after, at) && !is_subject) || is_offered_after(rest) || stands_beside(after, at);
  if (!is_rival || is_in_other_unit(after, at, answer_has_unit)) return std::nullopt;
  return with_unit(after, at);
}

std::optional<std::string> rival_before(Pieces before) {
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
