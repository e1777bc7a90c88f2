#include "io/scored_row.h"

#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "core/messages.h"
#include "core/strings.h"
#include "io/columns.h"
#include "io/rollout_row.h"

namespace rollmark {
namespace {

/// The text of a conversation's last message, if that is the assistant's.
std::optional<std::string> last_reply(const Json& messages) {
  if (!messages.is_array() || messages.empty() || !messages.back().is_object()) return std::nullopt;
  const Json& last = messages.back();
  const auto content = last.find("content");
  if (last.value("role", Json()) != "assistant" || content == last.end()) return std::nullopt;
  if (!content->is_array()) return content->is_null() ? "" : text_of(*content);
  std::string text;
  for (const Json& part : *content) {
    if (part.contains("text")) text += text_of(part["text"]);
  }
  return text;
}

std::optional<std::string> response_of(const Json& row, const std::string& chosen) {
  const auto column = find_column(row, Meaning::response, chosen);
  if (!column) {
    const auto messages = find_column(row, Meaning::prompt, "messages");
    return messages && chosen.empty() ? last_reply(*messages->value) : std::nullopt;
  }
  const Json& value = *column->value;
  if (!value.is_structured()) return text_of(value);
  if (auto reply = last_reply(value)) return reply;
  if (value.is_array() && value.size() == 1 && value[0].is_string()) return text_of(value[0]);
  fail(ErrorCode::input,
       "the response is {}. Give one text, or messages that end with the assistant's, or name "
       "another column with --response-field.",
       excerpt(dump_json(value)));
}

bool are_our_scores(const Json& scores) {
  return scores.is_object() && std::ranges::all_of(scores, [](const Json& score) {
           return score.contains("value") && score.contains("status");
         });
}

/// Renames the columns that `reward` and `scores` would overwrite, in place.
void keep_foreign_columns(Json& row) {
  const auto scores = row.find("scores");
  const bool are_ours = scores != row.end() && are_our_scores(*scores) &&
                        (!scores->empty() || row.value("reward", Json()).is_null());
  const auto is_foreign = [&](const auto& member) {
    const std::string& key = member.first;
    if (key == "reward" || key == "scores") return !are_ours;
    return key.size() == 6 && (lowered(key) == "reward" || lowered(key) == "scores");
  };
  auto& members = row.get_ref<Json::object_t&>();
  if (std::ranges::none_of(members, is_foreign)) return;
  Json renamed = Json::object();
  for (auto& member : members) {
    std::string name = member.first;
    while (is_foreign(member) && row.contains(name)) name.insert(0, "input_");
    renamed[name] = std::move(member.second);
  }
  row = std::move(renamed);
}

}  // namespace

ResponseRow response_row(const Json& row, const DataOptions& options) {
  ResponseRow result;
  if (const auto reference = find_column(row, Meaning::reference, options.reference_field)) {
    result.problem.reference = reference_text(*reference->value);
  }
  std::optional<std::string> response = response_of(row, options.response_field);
  const auto finish = row.find("finish_reason");
  if (finish != row.end() && *finish == "error") {
    result.trajectory.error = "the rollout failed, so it has no response";
  } else if (!response) {
    result.trajectory.error = "the row has no response";
  }
  if (!result.trajectory.error.empty()) result.trajectory.finish_reason = FinishReason::error;
  result.trajectory.response = std::move(response).value_or("");
  return result;
}

bool has_response_column(const Json& row, const DataOptions& options) {
  return has_column(row, Meaning::response, options.response_field) ||
         response_of(row, options.response_field);
}

void add_scores(Json& row, const Trajectory& trajectory) {
  keep_foreign_columns(row);
  row["reward"] = trajectory.reward ? Json(*trajectory.reward) : Json();
  Json& scores = row["scores"];
  if (scores.is_null()) {
    scores = scores_to_json(trajectory.scores);
  } else {
    scores.update(scores_to_json(trajectory.scores));
  }
}

}  // namespace rollmark
