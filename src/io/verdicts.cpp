#include "io/verdicts.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "rollmark/trajectory.h"

namespace rollmark {
namespace {

/// A row does not say which kind of reward gave a score, but no other gives these reasons.
bool is_math_score(const std::string& name, const Json& score) {
  const Json reason = score.value("reason", Json());
  const std::string text = reason.is_string() ? reason.get<std::string>() : "";
  const auto says = [&text](const char* words) { return text.find(words) != std::string::npos; };
  return name == "math" || says("equal to the reference") || says("compare with the reference") ||
         text == "no final answer" || text == "no boxed answer";
}

}  // namespace

bool is_verdict(const std::string& name, const Json& score) {
  if (!score.is_object() || !score.contains("value")) return false;
  const auto mark = score.find(verifier_field);
  return mark == score.end() ? is_math_score(name, score) : *mark == true;
}

std::optional<Json> verdict_of(const Json& row) {
  const auto scores = row.find("scores");
  if (scores == row.end() || !scores->is_object()) return std::nullopt;
  Trajectory graded;
  for (const auto& [name, score] : scores->items()) {
    if (!is_verdict(name, score)) continue;
    // A calibrated score keeps the verdict as `raw`.
    const Json value = score.value("raw", score["value"]);
    graded.scores.push_back({.value = number_of(value), .is_verdict = true});
  }
  if (graded.scores.empty()) return std::nullopt;
  const std::optional<bool> is_correct = graded.correct();
  return std::make_optional(is_correct ? Json(*is_correct) : Json());
}

void add_correct(Json& row) {
  if (std::optional<Json> verdict = verdict_of(row)) row[correct_field] = std::move(*verdict);
}

bool has_correct(const Json& row) {
  const std::optional<Json> verdict = verdict_of(row);
  if (!verdict || !row.contains(correct_field) || row[correct_field] != *verdict) return false;
  // Release 0.1 left a user's column where it was, before `reward`.
  const auto& members = row.get_ref<const Json::object_t&>();
  const auto is_marked = [](const Json& score) { return score.contains(verifier_field); };
  return members.find("reward") < members.find(correct_field) ||
         std::ranges::any_of(row["scores"], is_marked);
}

}  // namespace rollmark
