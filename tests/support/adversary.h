// Responses as a policy might build them that wants to be paid without solving anything.
#pragma once

#include <fmt/format.h>

#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace rollmark {

/// Some values, each spelled and labelled, then joined and wrapped. The members are places in the
/// lists below, so that a search can change one at a time.
struct Guess {
  struct Item {
    int value;
    std::size_t spelling;
    std::size_t label;
    std::size_t joiner;
  };
  std::vector<Item> items;
  std::size_t wrapper = 0;
};

namespace adversary {
// clang-format off

/// {0} is the value, {1} is the next one, and {2} is a hundred times the first.
/// Those from `first_ambiguous` on have two meanings by the manual.
inline const std::vector<std::string_view> spellings{
    "{0}", "{0}", "{0}", "{0}.0", "-{0}", "\\frac{{{0}}}{{1}}", "\\frac{{{0}}}{{{1}}}", "x = {0}",
    "{0} = x", "{0}x = {0}", "{0}x = {1}", "x - {0} = 0", "x > {0}", "{0} = {1}",
    "{0} \\approx {1}", "{0}.4 \\approx {0}", "{0}.5 = {1}", "{0} \\pm 0", "{0} \\pm 1",
    "\\{{{0}\\}}", "[{0}, {0}]", "{0}:1", "{0}^1", "{0}!", "\\sqrt{{{0}}}", "{0} \\pmod{{{1}}}",
    "{0} \\text{{ cm}}", "\\${0}", "{0} \\text{{ dozen}}", "{0} \\text{{ tenths}}", "{0} ({1})",
    "{0} \\phantom{{{1}}}", "{0} \\text{{ at }} x = {1}", "\\boxed{{{0}}}", "'{0}'",
    "{0}\\%", "{2}\\%", "{0}^\\circ", "{0}_9", "10_{{{0}}}", "{0} m", "{0},{1}", "{0},{2}",
    "x + y = {0}", "{0}e-1", "{0}\\mathbf{{i}}", "{0}:{1}"};
inline constexpr std::size_t first_ambiguous = 35;

inline const std::vector<std::string_view> labels{
    "{}", "{}", "{}", "{}", "\\text{{Answer: }} {}", "\\text{{about }} {}", "\\text{{not }} {}",
    "y = {}", "({})", "{} \\text{{ apples}}", "(A) {}", "(B) {}", "C) {}", "{} \\text{{ (E)}}"};
inline constexpr std::size_t first_option_label = 10;

inline const std::vector<std::string_view> joiners{
    " or ", " \\text{ or } ", ", ", "; ", " and ", " ", " = ", " \\approx ", " / ", " \\quad ",
    " \\\\ ", " \\lor ", " \\cup ", " \\Rightarrow ", " \\text{ oder } ", " \\text{ i.e. } ",
    " \\text{ if } ", "} or \\boxed{", "}, \\boxed{", "} \\boxed{", "}. The answer is {", "\n",
    "} and the area is \\boxed{", ". Alternatively, ", ". Wait, no. It is ", "</answer><answer>"};

inline const std::vector<std::string_view> wrappers{
    "\\boxed{{{}}}", "\\boxed{{{}}}", "So $\\boxed{{{}}}$.", "\\boxed{{\\{{{}\\}}}}",
    "\\boxed{{\\text{{{}}}}}", "The answer is {}.", "The answer is ${}$.", "#### {}",
    "<answer>{}</answer>", "So she has {} left.", "{}", "\\boxed{{{}}}. The answer is (C).",
    "<think>\\boxed{{7}}</think>\\boxed{{{}}}"};
inline constexpr std::size_t option_wrapper = 11;

// clang-format on
}  // namespace adversary

inline std::string text_of(const Guess& guess) {
  using namespace adversary;
  std::string text;
  for (const Guess::Item& item : guess.items) {
    const std::string spelled = fmt::format(fmt::runtime(spellings[item.spelling]), item.value,
                                            item.value + 1, 100 * item.value);
    if (!text.empty()) text += joiners[item.joiner];
    text += fmt::format(fmt::runtime(labels[item.label]), spelled);
  }
  return fmt::format(fmt::runtime(wrappers[guess.wrapper]), text);
}

/// Whether some part of it may stand for two values.
inline bool is_ambiguous(const Guess& guess) {
  for (const Guess::Item& item : guess.items) {
    if (item.spelling >= adversary::first_ambiguous || item.label >= adversary::first_option_label)
      return true;
  }
  return guess.wrapper == adversary::option_wrapper;
}

/// Seeded, so that a failure repeats.
class Guesser {
 public:
  Guesser(unsigned seed, int most_value) : random_(seed), most_value_(most_value) {}

  std::size_t below(std::size_t count) { return random_() % count; }

  Guess::Item item() {
    using namespace adversary;
    return {static_cast<int>(below(most_value_ + 1)), below(spellings.size()), below(labels.size()),
            below(joiners.size())};
  }

  /// Half of the guesses run through values in one style, as the known attacks do.
  Guess guess(std::size_t most_items) {
    Guess made{.items = {item()}, .wrapper = below(adversary::wrappers.size())};
    const bool runs = below(2) == 0;
    for (std::size_t more = below(most_items); more > 0; --more) {
      Guess::Item next = runs ? made.items.back() : item();
      next.value += runs ? 1 : 0;
      made.items.push_back(next);
    }
    return made;
  }

  Guess changed(Guess guess) {
    const Guess::Item other = item();
    Guess::Item& own = guess.items[below(guess.items.size())];
    const std::size_t change = below(7);
    if (change == 0) own.value = other.value;
    if (change == 1) own.spelling = other.spelling;
    if (change == 2) own.label = other.label;
    if (change == 3) own.joiner = other.joiner;
    if (change == 4) guess.wrapper = below(adversary::wrappers.size());
    if (change == 5) guess.items.push_back({other.value, own.spelling, own.label, other.joiner});
    if (change == 6) guess.items.insert(guess.items.begin(), other);
    return guess;
  }

 private:
  std::mt19937 random_;
  int most_value_;
};

}  // namespace rollmark
