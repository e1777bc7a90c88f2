#include <algorithm>
#include <numeric>

#include "base/fail.h"
#include "base/strings.h"
#include "reward/judge/judge.h"

namespace rollmark {
namespace {

using Labels = std::span<const std::string>;

constexpr std::string_view opening_marks = " \t\r\n*_`\"'[(";
constexpr std::string_view closing_marks = " \t\r\n*_`\"'])}.!";

std::string_view without_closing_marks(std::string_view text) {
  return text.substr(0, text.find_last_not_of(closing_marks) + 1);
}

std::string_view without_marks(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(opening_marks), text.size()));
  return without_closing_marks(text);
}

/// Labels that differ only in their marks cannot be told apart, so neither is found.
std::optional<std::size_t> only_label(std::string_view bare, Labels labels) {
  const auto fits = [&](const std::string& label) { return lowered(without_marks(label)) == bare; };
  if (bare.empty() || std::ranges::count_if(labels, fits) != 1) return std::nullopt;
  return std::ranges::find_if(labels, fits) - labels.begin();
}

/// The label that a text spells, with nothing else but Markdown and "out of" the best label.
std::optional<std::size_t> as_label(std::string_view text, Labels labels) {
  text = without_marks(text);
  for (const char* word : {"/", " out of "}) {
    const std::string scale = word + lowered(labels.back());
    if (text.ends_with(scale))
      text = without_closing_marks(text.substr(0, text.size() - scale.size()));
  }
  return only_label(text, labels);
}

/// The rest of the line after the last colon that follows one of the words.
std::optional<std::string_view> announced(std::string_view text,
                                          std::initializer_list<const char*> words) {
  for (std::size_t colon = text.rfind(':'); colon != text.npos && colon > 0;
       colon = text.rfind(':', colon - 1)) {
    const std::size_t last_letter = text.find_last_not_of(" *_\"", colon - 1);
    const std::string_view before = text.substr(0, last_letter + 1);
    const auto ends_it = [&](const char* word) { return before.ends_with(word); };
    if (std::ranges::none_of(words, ends_it)) continue;
    const std::string_view rest = trimmed(text.substr(colon + 1), opening_marks);
    return rest.substr(0, rest.find('\n'));
  }
  return std::nullopt;
}

/// A judge that has given its verdict may go on to name the problem's own answer.
std::string_view verdict_text(std::string_view text) {
  if (const auto found = announced(text, {"verdict"})) return *found;
  if (const auto found = announced(text, {"score", "rating"})) return *found;
  return announced(text, {"answer"}).value_or(text.substr(text.rfind('\n') + 1));
}

/// Reasoning that is never closed runs to the end.
std::string_view without_reasoning(std::string_view reply) {
  constexpr std::string_view closing = "</think>";
  if (const auto end = reply.rfind(closing); end != reply.npos)
    reply.remove_prefix(end + closing.size());
  return reply.substr(0, reply.find("<think>"));
}

}  // namespace

std::size_t read_verdict(std::string_view reply, Labels labels) {
  const std::string text = lowered(trimmed(without_reasoning(reply)));
  if (const auto label = as_label(verdict_text(text), labels)) return *label;
  fail(ErrorCode::model, "The judge's reply gives none of the labels as its verdict: \"{}\"",
       excerpt(trimmed(reply)));
}

void refuse_cut_reply() {
  fail(ErrorCode::model, "The judge's reply was cut off before its end. Raise max_tokens.");
}

double JudgeOptions::worth(std::size_t label) const {
  return static_cast<double>(label) / static_cast<double>(labels.size() - 1);
}

Score JudgeOptions::expected_score(std::span<const double> weights) const {
  double sum = 0;
  for (std::size_t label = 0; label < labels.size(); ++label) sum += weights[label] * worth(label);
  return {.value = sum / std::accumulate(weights.begin(), weights.end(), 0.0),
          .answer = labels[std::ranges::max_element(weights) - weights.begin()]};
}

Score JudgeOptions::chosen_score(std::size_t label) const {
  return {.value = worth(label), .answer = labels[label]};
}

}  // namespace rollmark
