#include "math/grader.h"

#include <flint/fmpq.h>
#include <flint/fmpz.h>

#include <algorithm>
#include <memory>

#include "core/strings.h"

namespace rollmark {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t most_number_bytes = 10000;

struct Rational {
  fmpq_t value;

  Rational() { fmpq_init(value); }
  Rational(const Rational&) = delete;
  Rational& operator=(const Rational&) = delete;
  ~Rational() { fmpq_clear(value); }
};

bool is_digits(std::string_view text) { return text.find_first_not_of("0123456789") == npos; }

/// Takes 1,234.5 and -.5, but not 1,2.
bool read_decimal(std::string_view text, Rational& number) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const auto halves = split(text, '.');
  const std::string_view fraction = halves.size() > 1 ? halves[1] : "";
  std::string digits;
  for (const std::string_view group : split(halves[0], ',')) {
    if (!digits.empty() && group.size() != 3) return false;
    digits += group;
  }
  digits += fraction;
  if (halves.size() > 2 || digits.empty() || !is_digits(digits)) return false;
  const std::string ratio =
      (negative ? "-" : "") + digits + "/1" + std::string(fraction.size(), '0');
  fmpq_set_str(number.value, ratio.c_str(), 10);
  fmpq_canonicalise(number.value);
  return true;
}

bool read_number(std::string_view answer, Rational& number) {
  if (answer.size() > most_number_bytes) return false;
  std::string text = replaced(replaced(answer, "{,}", ","), "}{", "/");
  for (const char* noise : {"\\dfrac{", "\\frac{", "}", "\\!", "\\$", "$", "\\%", "%"}) {
    text = replaced(text, noise, "");
  }
  const auto parts = split(text, '/');
  if (parts.size() > 2 || !read_decimal(trimmed(parts[0]), number)) return false;
  if (parts.size() == 1) return true;
  Rational divisor;
  if (!read_decimal(trimmed(parts[1]), divisor) || fmpq_is_zero(divisor.value) != 0) return false;
  fmpq_div(number.value, number.value, divisor.value);
  return true;
}

/// The text up to the brace that closes one just opened.
std::string_view until_closing_brace(std::string_view text) {
  int depth = 1;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '{') ++depth;
    if (text[i] == '}' && --depth == 0) return text.substr(0, i);
  }
  return {};
}

std::string_view first_word(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(":* \n"), text.size()));
  text = text.substr(0, text.find_first_of(" \r\n"));
  return text.substr(0, text.find_last_not_of(".,!*") + 1);
}

std::string_view find_answer(std::string_view response) {
  const std::string lower = lowered(response);
  std::size_t latest = 0;
  std::string_view answer;
  for (const std::string_view mark : {"\\boxed{", "the answer is", "####"}) {
    const std::size_t at = lower.rfind(mark);
    if (at == npos || at < latest) continue;
    latest = at;
    const std::string_view rest = response.substr(at + mark.size());
    answer = mark.ends_with('{') ? trimmed(until_closing_brace(rest)) : first_word(rest);
  }
  return answer;
}

}  // namespace

bool same_answer(std::string_view first, std::string_view second) {
  Rational one;
  Rational other;
  return read_number(first, one) && read_number(second, other) &&
         fmpq_equal(one.value, other.value) != 0;
}

Score verify_math(std::string_view response, std::string_view reference) {
  if (const auto marked = find_answer(reference); !marked.empty()) reference = marked;
  if (Rational number; !read_number(reference, number)) {
    return {.status = ScoreStatus::error,
            .reason = "the reference \"" + excerpt(reference) + "\" is not a number"};
  }
  const std::string_view answer = find_answer(response);
  if (answer.empty()) {
    return {.value = 0, .status = ScoreStatus::no_answer, .reason = "no final answer"};
  }
  const bool correct = same_answer(answer, reference);
  return {.value = correct ? 1 : 0,
          .answer = std::string(answer),
          .reason = correct ? "equal" : "not equal"};
}

}  // namespace rollmark
