#include <array>
#include <span>
#include <unordered_map>

#include "base/strings.h"
#include "math/read/numerals.h"

namespace rollmark::math {
namespace {

using Type = Lexeme::Type;
using Values = std::unordered_map<std::string_view, long>;

// clang-format off
const Values small_numbers{
    {"zero", 0}, {"one", 1}, {"two", 2}, {"three", 3}, {"four", 4}, {"five", 5}, {"six", 6},
    {"seven", 7}, {"eight", 8}, {"nine", 9}, {"ten", 10}, {"eleven", 11}, {"twelve", 12},
    {"thirteen", 13}, {"fourteen", 14}, {"fifteen", 15}, {"sixteen", 16}, {"seventeen", 17},
    {"eighteen", 18}, {"nineteen", 19}, {"twenty", 20}, {"thirty", 30}, {"forty", 40},
    {"fifty", 50}, {"sixty", 60}, {"seventy", 70}, {"eighty", 80}, {"ninety", 90}};

const Values scales{{"thousand", 1'000}, {"million", 1'000'000}, {"billion", 1'000'000'000}};

const Values denominators{
    {"half", 2}, {"halve", 2}, {"third", 3}, {"quarter", 4}, {"fourth", 4}, {"fifth", 5},
    {"sixth", 6}, {"seventh", 7}, {"eighth", 8}, {"ninth", 9}, {"tenth", 10}, {"twelfth", 12}};
// clang-format on

/// Reads the words of one number from the start of some lexemes.
class Phrase {
 public:
  explicit Phrase(std::span<const Lexeme> lexemes) : lexemes_(lexemes) {}

  std::size_t length() const { return next_; }

  std::optional<long> whole_number() {
    std::optional<long> part = below_thousand();
    if (!part) return std::nullopt;
    long total = 0;
    for (std::size_t count = 0; part && count < scales.size(); ++count) {
      const auto scale = take(scales);
      if (!scale) break;
      total += *part * *scale;
      part = below_thousand();
    }
    return total + part.value_or(0);
  }

  std::optional<long> denominator() { return take(denominators); }

 private:
  /// Takes the next word, after any hyphen or "and", if it has a value below `limit`.
  std::optional<long> take(const Values& values, long limit = 1L << 40, bool after_and = false) {
    std::size_t at = next_;
    if (at > 0 && at < lexemes_.size()) {
      const Lexeme& link = lexemes_[at];
      if ((link.is("-") && !link.after_space) || (after_and && link.is("and"))) ++at;
    }
    if (at >= lexemes_.size() || !lexemes_[at].is_alphabetic()) return std::nullopt;
    std::string word = lowered(lexemes_[at].text);
    if (&values == &denominators && word.ends_with('s')) word.pop_back();
    const auto found = values.find(word);
    if (found == values.end() || found->second >= limit) return std::nullopt;
    next_ = at + 1;
    return found->second;
  }

  std::optional<long> below_hundred(bool after_and) {
    const auto value = take(small_numbers, 100, after_and);
    if (!value || *value < 20) return value;
    return *value + take(small_numbers, 10).value_or(0);
  }

  std::optional<long> below_thousand() {
    static const Values hundred{{"hundred", 100}};
    const auto value = below_hundred(next_ > 0);
    if (!value || !take(hundred)) return value;
    return *value * 100 + below_hundred(true).value_or(0);
  }

  std::span<const Lexeme> lexemes_;
  std::size_t next_ = 0;
};

}  // namespace

bool is_number_word(std::string_view word) { return small_numbers.contains(word); }

void replace_number_words(std::vector<Lexeme>& lexemes) {
  std::vector<Lexeme> result;
  result.reserve(lexemes.size());
  for (std::size_t at = 0; at < lexemes.size();) {
    Phrase phrase{std::span(lexemes).subspan(at)};
    const auto value = lexemes[at].is_alphabetic() ? phrase.whole_number() : std::nullopt;
    // The "two" of "18 two-digit numbers" describes something.
    const std::size_t next = at + phrase.length();
    const bool is_compound = value && at > 0 && lexemes[at - 1].type != Type::symbol &&
                             next + 1 < lexemes.size() && lexemes[next].is("-") &&
                             lexemes[next + 1].is_alphabetic() && lexemes[next + 1].text.size() > 2;
    if (!value || is_compound) {
      result.push_back(std::move(lexemes[at++]));
      continue;
    }
    result.push_back({Type::number, std::to_string(*value), true});
    if (const auto denominator = phrase.denominator()) {
      result.push_back({Type::symbol, "/"});
      result.push_back({Type::number, std::to_string(*denominator)});
    }
    at += phrase.length();
  }
  lexemes = std::move(result);
}

}  // namespace rollmark::math
