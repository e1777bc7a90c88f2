#include "io/scored_row.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "io/columns.h"
#include "io/conversation.h"
#include "io/draw_columns.h"
#include "io/rollout_row.h"
#include "io/step_columns.h"
#include "io/tool_columns.h"
#include "io/verdicts.h"
#include "rollout/messages.h"
#include "text/steps.h"

namespace rollmark {
namespace {

constexpr const char* scored_response_field = "scored_column";

/// Empty unless the row has a list of texts under that name.
std::vector<std::string> steps_in(const Json& row, const char* name = "steps") {
  const Json* value = find_member(row, name);
  const Json list = value == nullptr ? Json() : list_in(*value);
  if (list.empty() || !std::ranges::all_of(list, &Json::is_string)) return {};
  return list.get<std::vector<std::string>>();
}

std::string without_spaces(std::string text) {
  std::erase_if(text, [](char byte) { return trimmed({&byte, 1}).empty(); });
  return text;
}

/// A problem may bring the steps of another solution along, such as a worked one.
std::vector<std::string> steps_that_spell(const std::string& response, const Json& row) {
  std::vector<std::string> steps = steps_in(row);
  if (without_spaces(joined_steps(steps)) != without_spaces(response)) return {};
  return steps;
}

std::optional<std::string> response_of(const Json& row, const std::string& chosen) {
  const auto column = find_column(row, Meaning::response, chosen);
  if (!column) {
    const auto messages = find_column(row, Meaning::prompt, "messages");
    return messages && chosen.empty() ? last_reply(with_messages_read(*messages->value))
                                      : std::nullopt;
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

/// Renames the columns that `reward`, `scores` and `correct` would overwrite, in place.
void keep_foreign_columns(Json& row, bool has_verifier) {
  const auto scores = row.find("scores");
  const bool are_ours = scores != row.end() && are_our_scores(*scores) &&
                        (!scores->empty() || row.value("reward", Json()).is_null());
  const bool is_our_verdict = are_ours && has_correct(row);
  has_verifier |= are_ours && verdict_of(row).has_value();
  const auto is_foreign = [&](const auto& member) {
    const std::string& key = member.first;
    if (key == "reward" || key == "scores") return !are_ours;
    if (key.size() == 7 && lowered(key) == correct_field)
      return has_verifier && !(is_our_verdict && key == correct_field);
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

/// These verifiers each judge the one answer to the row's reference, so the latest decides.
void overrule_earlier_verdicts(const Trajectory& trajectory, Json& earlier) {
  constexpr std::array rivals{"math", "choice", "match"};
  const auto is_rival = [&rivals](const Score& score) {
    return score.is_verdict && std::ranges::count(rivals, score.name) > 0;
  };
  if (std::ranges::none_of(trajectory.scores, is_rival)) return;
  for (const char* name : rivals) {
    if (earlier.contains(name)) earlier[name][verifier_field] = false;
  }
}

}  // namespace

std::optional<std::string> response_in(const Json& row, const DataOptions& options) {
  std::optional<std::string> response = response_of(row, options.response_field);
  if (response || !options.response_field.empty()) return response;
  const std::vector<std::string> steps = steps_in(row);
  return steps.empty() ? std::nullopt : std::optional(joined_steps(steps));
}

Group response_row(const std::shared_ptr<const Json>& row, const DataOptions& options,
                   const RewardTraits& needs) {
  Group group = group_for(row, options, needs);
  Trajectory& trajectory = group.trajectories.emplace_back();
  std::optional<std::string> response = response_in(*row, options);
  const auto finish = row->find("finish_reason");
  if (finish != row->end() && *finish == "error") {
    trajectory.error = "the rollout failed, so it has no response";
  } else if (!response) {
    trajectory.error = "the row has no response";
  }
  trajectory.response = std::move(response).value_or("");
  read_ending(*row, trajectory);
  trajectory.draw = stored_draw(*row);
  if (!trajectory.error.empty()) trajectory.finish_reason = FinishReason::error;
  if (needs.reads_tokens) trajectory.sequence = stored_sequence(*row);
  if (needs.reads_tokens || needs.gives_steps)
    trajectory.steps = stored_steps(*row, trajectory.response);
  if (needs.reads_tools || !trajectory.steps.empty()) trajectory.tool_use = stored_tool_use(*row);
  // A run with no steps of its own split its responses by the separator, and scoring must agree.
  const bool is_rollout = row->contains("response_ids") && !row->contains(group_size_field);
  if (needs.gives_steps && !is_rollout) group.steps = steps_that_spell(trajectory.response, *row);
  return group;
}

Json solution_in(const Json& row, const DataOptions& options, std::string_view separator,
                 bool has_tools) {
  const std::optional<std::string> response = response_of(row, options.response_field);
  std::vector<std::string> steps = response ? steps_that_spell(*response, row) : steps_in(row);
  if (!response && steps.empty()) steps = steps_in(row, "completions");
  if (!response && steps.empty() && !has_column(row, Meaning::response, options.response_field))
    return nullptr;
  std::erase_if(steps, [](const std::string& step) { return trimmed(step).empty(); });
  const std::string text = response.value_or(joined(steps, separator));
  const bool has_turns = has_calls(row);
  const bool has_own_steps = row.contains("step_ends") && row.contains("steps");
  if (has_own_steps && steps.empty() && (has_tools || !has_turns)) steps = steps_in(row);
  if (steps.empty()) steps = split_steps(text, separator);

  Json solution = {{"response", text}, {"steps", steps}};
  for (const char* key :
       {"prompt_ids", "response_ids", "loss_mask", "logprobs", "step_ends", "finish_reason"}) {
    if (row.contains(key)) solution[key] = row[key];
  }
  if (!has_tools || !has_turns) return solution;
  solution["messages"] = messages_to_json(messages_from_json(row.value("messages", Json())));
  solution[tool_use_field] = row[tool_use_field];
  return solution;
}

Trajectory solution_from(const Json& fields) {
  Trajectory solution;
  if (fields.value("finish_reason", Json()) == "error") return solution;
  if (fields.value("finish_reason", Json()) == "length")
    solution.finish_reason = FinishReason::length;
  if (fields.contains(tool_use_field)) {
    solution.messages = messages_from_json(fields["messages"]);
    solution.tool_use = stored_tool_use(fields);
    if (fields.value("finish_reason", Json()) == "tool_calls")
      solution.finish_reason = FinishReason::tool_calls;
  }
  solution.response = fields["response"];
  solution.sequence = stored_sequence(fields);
  solution.steps = stored_steps(fields, solution.response);
  if (!solution.steps.empty()) return solution;
  for (const Json& text : fields["steps"]) solution.steps.push_back({.text = text});
  return solution;
}

bool has_response_column(const Json& row, const DataOptions& options) {
  return has_column(row, Meaning::response, options.response_field) || response_in(row, options);
}

std::string scored_column_of(const Json& row) {
  const Json* column = find_member(row, scored_response_field);
  return column == nullptr ? "" : text_of(*column);
}

void note_scored_column(Json& row, const DataOptions& options) {
  if (row.contains("scores")) row.erase(scored_response_field);
  if (options.response_field.empty() || options.response_field == "response") return;
  row[scored_response_field] = options.response_field;
}

void add_scores(Json& row, const Trajectory& trajectory) {
  const bool had_verdict = has_correct(row);
  keep_foreign_columns(row, std::ranges::any_of(trajectory.scores, &Score::is_verdict));
  if (row.contains("response_ids") && !row.value("advantage", Json()).is_null() &&
      number_of(row.value("reward", Json())) != trajectory.reward)
    row[stale_advantage_field] = true;
  row["reward"] = trajectory.reward ? Json(*trajectory.reward) : Json();
  Json& scores = row["scores"];
  if (scores.is_null()) {
    scores = scores_to_json(trajectory.scores);
  } else {
    overrule_earlier_verdicts(trajectory, scores);
    scores.update(scores_to_json(trajectory.scores));
  }
  if (had_verdict && !verdict_of(row)) row.erase(correct_field);
  add_correct(row);
}

}  // namespace rollmark
