#include "reward/verifiers/answers/numerals.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "base/strings.h"
#include "math/letters.h"

namespace rollmark {
namespace {

using TermSpan = std::span<const Term>;

struct NumberWord {
  std::string_view cardinal;
  std::string_view ordinal;
  std::int64_t value;
};

constexpr auto number_words = std::to_array<NumberWord>({{"zero", "zeroth", 0},
                                                         {"one", "first", 1},
                                                         {"two", "second", 2},
                                                         {"three", "third", 3},
                                                         {"four", "fourth", 4},
                                                         {"five", "fifth", 5},
                                                         {"six", "sixth", 6},
                                                         {"seven", "seventh", 7},
                                                         {"eight", "eighth", 8},
                                                         {"nine", "ninth", 9},
                                                         {"ten", "tenth", 10},
                                                         {"eleven", "eleventh", 11},
                                                         {"twelve", "twelfth", 12},
                                                         {"thirteen", "thirteenth", 13},
                                                         {"fourteen", "fourteenth", 14},
                                                         {"fifteen", "fifteenth", 15},
                                                         {"sixteen", "sixteenth", 16},
                                                         {"seventeen", "seventeenth", 17},
                                                         {"eighteen", "eighteenth", 18},
                                                         {"nineteen", "nineteenth", 19},
                                                         {"twenty", "twentieth", 20},
                                                         {"thirty", "thirtieth", 30},
                                                         {"forty", "fortieth", 40},
                                                         {"fifty", "fiftieth", 50},
                                                         {"sixty", "sixtieth", 60},
                                                         {"seventy", "seventieth", 70},
                                                         {"eighty", "eightieth", 80},
                                                         {"ninety", "ninetieth", 90},
                                                         {"hundred", "hundredth", 100},
                                                         {"thousand", "thousandth", 1000},
                                                         {"million", "millionth", 1'000'000},
                                                         {"billion", "billionth", 1'000'000'000}});

constexpr std::array<std::string_view, 12> month_names{
    "january", "february", "march",     "april",   "may",      "june",
    "july",    "august",   "september", "october", "november", "december"};

const NumberWord* number_word_at(TermSpan terms, std::size_t at) {
  if (at >= terms.size()) return nullptr;
  const auto found = std::ranges::find_if(number_words, [&](const NumberWord& word) {
    return word.cardinal == terms[at].text || word.ordinal == terms[at].text;
  });
  return found == number_words.end() ? nullptr : &*found;
}

const char* ordinal_ending(std::int64_t number) {
  constexpr std::array endings{"th", "st", "nd", "rd"};
  return number % 10 < 4 && number / 10 % 10 != 1 ? endings[number % 10] : "th";
}

/// Adds up number words, for as long as each can follow the last.
class Numeral {
 public:
  explicit Numeral(std::int64_t digits = 0) : part_(digits), room_(digits == 0 ? 100 : 0) {}

  bool add(std::int64_t word) {
    if (word < 100) {
      if (word >= room_ || (word == 0 && value() > 0)) return false;
      part_ += word;
      room_ = word >= 20 ? 10 : 0;
    } else if (word == 100) {
      if (part_ >= 100) return false;
      part_ = std::max<std::int64_t>(part_, 1) * 100;
      room_ = 100;
    } else {
      if (word >= scale_) return false;
      total_ += std::max<std::int64_t>(std::exchange(part_, 0), 1) * word;
      scale_ = word;
      room_ = 100;
    }
    return true;
  }

  std::int64_t value() const { return total_ + part_; }
  bool takes_and() const { return room_ == 100 && value() > 0; }

 private:
  std::int64_t total_ = 0;
  std::int64_t part_;
  /// The next word below a hundred must be less than this, and the next scale less than that.
  std::int64_t room_;
  std::int64_t scale_ = INT64_MAX;
};

/// As in "1.5 million".
std::optional<Term> scaled_decimal(TermSpan terms, std::size_t at) {
  const NumberWord* scale = number_word_at(terms, at + 1);
  const auto number = parse_number<double>(terms[at].text, std::chars_format::fixed);
  if (scale == nullptr || scale->value < 1000 || terms[at].text.find('.') == std::string::npos ||
      !number)
    return std::nullopt;
  return Term{plain_number(fmt::format("{:.3f}", *number * static_cast<double>(scale->value))),
              Term::Kind::number};
}

/// Reads the number that starts at `at`, as in "two hundred and five" or "3 million".
std::optional<Term> take_numeral(TermSpan terms, std::size_t& at) {
  if (std::optional<Term> scaled = scaled_decimal(terms, at)) {
    at += 2;
    return scaled;
  }
  const auto digits = parse_number<std::uint16_t>(terms[at].text).value_or(0);
  Numeral numeral(digits);
  const std::size_t first = digits > 0 ? at + 1 : at;
  std::size_t next = first;
  bool is_ordinal = false;
  while (!is_ordinal && next < terms.size()) {
    const std::size_t place = terms[next].text == "and" && numeral.takes_and() ? next + 1 : next;
    const NumberWord* word = number_word_at(terms, place);
    if (word == nullptr || (place > next && word->value >= 100) || !numeral.add(word->value)) break;
    is_ordinal = word->ordinal == terms[place].text;
    next = place + 1;
  }
  if (next == first) return std::nullopt;
  at = next;
  const std::int64_t value = numeral.value();
  return Term{std::to_string(value) + (is_ordinal ? ordinal_ending(value) : ""),
              Term::Kind::number};
}

std::string_view text_at(TermSpan terms, std::size_t at) {
  return at < terms.size() ? std::string_view(terms[at].text) : "";
}

/// From 1, or 0 if it is none.
int month_in(std::string_view word) {
  const auto found = std::ranges::find_if(month_names, [word](std::string_view name) {
    return word == name || ((word.size() == 3 || word == "sept") && name.starts_with(word));
  });
  return found == month_names.end() ? 0 : static_cast<int>(found - month_names.begin()) + 1;
}

int day_in(std::string_view word) {
  const std::string_view digits = math::leading(word, math::is_digit);
  const bool is_day = digits == word || math::is_listed(word.substr(digits.size()), "st nd rd th");
  const int day = is_day && digits.size() <= 2 ? parse_number<int>(digits).value_or(0) : 0;
  return day <= 31 ? day : 0;
}

bool is_year(std::string_view word) {
  return math::is_digits(word) && word.size() > 2 && word.size() < 5;
}

struct Date {
  int day = 0;
  int month = 0;
  std::string_view year{};
  std::size_t end = 0;
};

/// 2001-09-11, "11th of September, 2001", "Sept. 11, 2001", or one that lacks its day or its year.
std::optional<Date> date_at(TermSpan terms, std::size_t at) {
  const auto skip = [&](std::string_view word) { at += text_at(terms, at) == word ? 1 : 0; };
  const std::string_view month_digits = text_at(terms, at + 1);
  if (terms[at].text.size() == 4 && is_year(terms[at].text) && month_digits.size() == 2) {
    const Date iso{day_in(text_at(terms, at + 2)), day_in(month_digits), terms[at].text, at + 3};
    if (iso.day > 0 && iso.month > 0 && iso.month <= 12) return iso;
  }
  Date date{.day = day_in(text_at(terms, at))};
  if (date.day > 0) {
    ++at;
    skip("of");
  }
  date.month = month_in(text_at(terms, at++));
  if (date.month == 0) return std::nullopt;
  date.end = at;
  skip(".");
  if (date.day == 0 && day_in(text_at(terms, at)) > 0) {
    date.day = day_in(text_at(terms, at));
    date.end = ++at;
  }
  skip(",");
  skip("of");
  if (is_year(text_at(terms, at))) {
    date.year = text_at(terms, at);
    date.end = at + 1;
  }
  return date.day > 0 || !date.year.empty() ? std::optional(date) : std::nullopt;
}

}  // namespace

std::string plain_number(std::string digits) {
  if (digits.starts_with('.')) digits.insert(0, "0");
  if (digits.find('.') == digits.npos || !parse_number<double>(digits, std::chars_format::fixed))
    return digits;
  digits.erase(digits.find_last_not_of('0') + 1);
  if (digits.ends_with('.')) digits.pop_back();
  return digits;
}

Terms with_numerals(const Terms& terms) {
  Terms result;
  for (std::size_t at = 0; at < terms.size();) {
    const std::optional<Term> numeral = take_numeral(terms, at);
    result.push_back(numeral ? *numeral : terms[at++]);
  }
  return result;
}

Terms with_dates(const Terms& terms) {
  Terms result;
  for (std::size_t at = 0; at < terms.size();) {
    const std::optional<Date> date = date_at(terms, at);
    if (!date) {
      result.push_back(terms[at++]);
      continue;
    }
    if (date->day > 0) result.push_back({std::to_string(date->day), Term::Kind::number});
    result.push_back({std::string(month_names[date->month - 1])});
    if (!date->year.empty()) result.push_back({std::string(date->year), Term::Kind::number});
    at = date->end;
  }
  return result;
}

}  // namespace rollmark
