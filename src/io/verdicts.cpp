#include "io/verdicts.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace rollmark {
namespace {

/// A row does not say which kind of reward gave a score, but no other gives these reasons.
bool is_math_score(const std::string& name, const Json& score) {
  if (!score.is_object()) return false;
  const Json reason = score.value("reason", Json());
  const std::string text = reason.is_string() ? reason.get<std::string>() : "";
  const auto says = [&text](const char* words) { return text.find(words) != std::string::npos; };
  return name == "math" || says("equal to the reference") || says("compare with the reference") ||
         text == "no final answer" || text == "no boxed answer";
}

}  // namespace

void add_correct(const Trajectory& trajectory, Json& row) {
  if (std::ranges::none_of(trajectory.scores, &Score::is_verdict)) return;
  const std::optional<bool> is_correct = trajectory.correct();
  row[correct_field] = is_correct ? Json(*is_correct) : Json();
}

bool has_correct(const Json& row) {
  const auto& members = row.get_ref<const Json::object_t&>();
  const auto verdict = members.find(correct_field);
  return verdict != members.end() && members.find("reward") < verdict && row.contains("scores") &&
         (verdict->second.is_boolean() || verdict->second.is_null());
}

void derive_correct(Json& row) {
  const auto scores = row.find("scores");
  if (row.contains(correct_field) || scores == row.end() || !scores->is_object()) return;
  Trajectory graded;
  for (const auto& [name, score] : scores->items()) {
    if (!is_math_score(name, score)) continue;
    // A calibrated score keeps the verdict as `raw`.
    const Json value = score.value("raw", score.value("value", Json()));
    graded.scores.push_back({.value = number_of(value), .is_verdict = true});
  }
  add_correct(graded, row);
}

}  // namespace rollmark
