#include "math/find/changes.h"

#include <algorithm>
#include <array>

#include "base/strings.h"
#include "math/find/mention.h"
#include "math/letters.h"
#include "math/read/labels.h"
#include "math/read/units.h"

namespace rollmark::math {
namespace {

using Type = Piece::Type;

bool is_quantity(const Piece& piece) {
  const auto has = [&piece](const char* sign) { return piece.text.find(sign) != npos; };
  if (piece.is_math())
    return std::ranges::none_of(std::array{"=", "<", ">", "\\ne", "\\le", "\\ge", "\\in"}, has);
  return piece.is_word("half third quarter itself") || scale_of(piece.text);
}

/// An operation word, and a few words later a second operand that ends the clause.
bool has_second_operand(Pieces after) {
  constexpr std::size_t most_pieces = 6;
  const auto end = std::ranges::find_if(after, [](const Piece& piece) {
    return piece.type > Type::math || piece.is_word("at when for if since because as base");
  });
  const Pieces phrase(after.begin(), end);
  return phrase.size() > 1 && phrase.size() <= most_pieces && is_operation_word(phrase[0]) &&
         is_quantity(phrase.back());
}

/// Math that starts with an operator or a factor goes on with the value before it.
bool goes_on(const Piece& piece) {
  if (!piece.is_math()) return false;
  const std::string_view text = trimmed(piece.text, "\\");
  return is_listed(text.substr(0, 1), "+ ^") ||
         is_listed(leading(text, is_letter), "plus minus times cdot div pm pi sqrt factorial");
}

bool is_ordinal(const Piece& piece) {
  return piece.is_word("second third nth") || scales_amount(piece.text + 's') ||
         (piece.is_math() && piece.text.ends_with("th"));
}

bool is_changed_by_words(Pieces after, std::string_view value) {
  const Piece& word = piece_at(after, 0);
  if (word.type != Type::word) return false;
  const Piece& next = piece_at(after, 1);
  const auto starts_quantity = [&after](std::size_t at) {
    return piece_at(after, at).is_math() || piece_at(after, at).is_word("the that its twice half");
  };
  const bool is_power =
      word.is_word("to") && (has_word(first_few(after, 4), "power") ||
                             (next.is_word("the") && is_ordinal(piece_at(after, 2))));
  const bool has_fraction = word.is_word("and") && next.is_math() &&
                            (scales_amount(piece_at(after, 2).text) ||
                             piece_at(after, 2).is_word("half third quarter quarters"));
  if (scales_amount(word.text) || word.is_word("point raised squared cubed") || is_power ||
      has_fraction || has_second_operand(after))
    return true;
  if (word.is_word("quarter quarters") && next.is_word("of")) return true;
  if (word.is_word("except excluding")) return has_math(first_few(after, 3));
  if (next.is_word("than")) return starts_quantity(2);
  if (word.is_word("times") && piece_at(after, 2).is_word("than"))
    return piece_at(after, 3).is_math();
  if (word.is_word("times divided multiplied")) return starts_quantity(next.is_word("by") ? 2 : 1);
  if (word.is_word("below under less over choose")) return next.is_math();
  // Half of 16, but not "half of the 16 seats".
  const bool is_share = value.find_first_of("/%") != npos || value.find("frac") != npos ||
                        value.find("percent") != npos;
  return word.is_word("of") && is_share && next.is_math() && piece_at(after, 2).type != Type::word;
}

}  // namespace

bool is_operation_word(const Piece& piece) {
  if (piece.type != Type::word) return false;
  const bool is_participle = piece.text.size() > 4 && piece.text.ends_with("ed") &&
                             !piece.is_word("rounded expressed achieved attained obtained reached");
  return is_participle ||
         piece.is_word("split cut taken take give short shy away off root above below up down");
}

bool operates_on_value(Pieces clause) {
  const Piece& last = piece_at(clause, clause.size() - 1);
  if (last.is_word("twice thrice double triple quadruple half times root")) return true;
  if (last.is_math())
    return is_listed(lowered(last.text.substr(last.text.rfind(' ') + 1)),
                     "plus minus negative mod modulo");
  const Piece& noun = piece_at(clause, clause.size() - 2);
  if (last.is_word("over choose") && noun.is_math()) return true;
  if (last.is_word("by")) return noun.is_word("divisible divided multiplied");
  if (last.is_word("over under above below beyond between almost nearly"))
    return is_copula(noun) || noun.is_word("just well somewhere slightly");
  return last.is_word("of") &&
         (noun.is_math() ||
          noun.is_word(
              "root multiple factor divisor reciprocal half third quarter square cube "
              "double triple opposite inverse negation factorial logarithm power successor "
              "predecessor complement log sine cosine tangent"));
}

bool is_changed_by(Pieces after, std::string_view value) {
  const Piece& first = piece_at(after, 0);
  // "And a half" reads 1/2.
  if (!first.is_mark(',') && first.type != Type::line)
    return goes_on(first) || first.text == "1/2" || is_changed_by_words(after, value);
  const Pieces rest = after.subspan(1);
  return goes_on(piece_at(rest, 0)) || (first.is_mark(',') && is_changed_by_words(rest, value));
}

}  // namespace rollmark::math
