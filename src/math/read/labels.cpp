#include "math/read/labels.h"

#include <array>

#include "base/strings.h"
#include "math/letters.h"
#include "math/read/units.h"

namespace rollmark::math {
namespace {

constexpr std::size_t most_label_words = 10;

/// "half", "third", "twelfth", "thousandth".
bool is_part_label(std::string_view word) {
  if (is_listed(word, "half halve third")) return true;
  const auto starts = [word](std::string_view stem) { return word.starts_with(stem); };
  return word.ends_with("th") &&
         std::ranges::any_of(std::array{"fo", "fif", "six", "seven", "eigh", "nin", "ten", "eleven",
                                        "twe", "thir", "hundred", "thousand", "million", "billion"},
                             starts);
}

/// Of a variable, as in "5 more than n", or of the k in "5k".
bool is_stray_letter(std::string_view word) {
  return word.size() == 1 && is_lower(word[0]) && word != "a" && !is_unit_word(word);
}

/// A word that joins the number to something else, or doubts it.
bool is_operator_word(std::string_view word, bool is_first) {
  if (is_first && is_listed(word, "over above after before from to off short")) return true;
  return is_listed(word,
                   "than under below beyond between divided multiplied raised added subtracted "
                   "power root point least most if unless otherwise else but except is was "
                   "guess ish half");
}

bool fits_label(const std::vector<std::string_view>& words, std::size_t at) {
  const std::string word = lowered(words[at]);
  const std::string next = at + 1 < words.size() ? lowered(words[at + 1]) : "";
  if (is_listed(word, "squared cubed")) return at > 0;
  if (word == "times") return next.empty() || is_listed(next, "a as per each every in / more");
  if (is_part_label(word)) return !next.empty() && next != "of";
  // "5 reduced by a third", but "5 marked cards".
  if (at == 0 && word.size() > 4 && word.ends_with("ed") && is_listed(next, "by from"))
    return false;
  if (is_stray_letter(words[at])) return word == "k" && next == "omega";
  if (is_digit(char_at(word, 0))) return false;
  return !scales_amount(word) && !scale_of(word) && !is_operator_word(word, at == 0) &&
         !is_negation(word) && !is_disapproval(word);
}

}  // namespace

bool is_label(std::string_view words) {
  const std::vector<std::string_view> parts = split(words, ' ');
  for (std::size_t at = 0; at < parts.size(); ++at) {
    if (at == most_label_words || !fits_label(parts, at)) return false;
  }
  return true;
}

bool scales_amount(std::string_view word) {
  const bool is_plural = word.ends_with('s');
  const std::string_view singular = word.substr(0, word.size() - (is_plural ? 1 : 0));
  if (is_plural && (is_part_label(singular) || scale_of(singular) || singular == "ten"))
    return true;
  return is_listed(singular,
                   "twice thrice doubled tripled quadrupled halved negated inverted reversed "
                   "repeating recurring lakh crore bn mn permille quadrillion millionen millone "
                   "tausend zehntel 成 折 千 百 多 以上 以下");
}

bool is_negation(std::string_view word) {
  return word.ends_with("n't") || is_listed(word, "not cannot never nor neither nicht");
}

bool is_objection(std::string_view word) {
  return is_listed(word, "fails contradicts violates overcounts undercounts double-counts ignores");
}

bool is_disapproval(std::string_view word) {
  return is_objection(word) ||
         is_listed(
             word,
             "wrong incorrect false untrue impossible invalid mistake mistaken absurd "
             "contradiction nonsense trap unlikely excluded extraneous rejected eliminated ruled");
}

}  // namespace rollmark::math
