#include "io/given_rollout.h"

#include <nlohmann/json.hpp>

#include "base/strings.h"
#include "io/columns.h"
#include "io/conversation.h"
#include "io/rollout_row.h"
#include "io/verdicts.h"
#include "rollout/messages.h"

namespace rollmark {
namespace {

constexpr RowLayout layout_of_texts{.has_ids = false, .is_given = true};

Json columns_around_response(const Json& row, const Json& id, const DataOptions& options,
                             const std::vector<Message>& prompt) {
  const auto own_id = find_column(row, Meaning::id, options.id_field);
  const auto asked = find_column(row, Meaning::prompt, options.prompt_field);
  const auto response = find_column(row, Meaning::response, options.response_field);
  const auto reference = find_column(row, Meaning::reference, options.reference_field);
  const bool is_text = prompt.empty() || !with_messages_read(*asked.value().value).is_array();
  Json columns = {{"id", id},
                  {"prompt", is_text ? Json(prompt.empty() ? "" : prompt[0].content)
                                     : messages_to_json(prompt)},
                  {"reference", reference ? *reference->value : Json()}};
  for (const auto& [key, value] : row.items()) {
    const auto is = [&key](const auto& column) { return column && column->name == key; };
    if (is(asked) || is(response) || is(reference) || (is(own_id) && value == id)) continue;
    std::string name = key;
    if (is(own_id) || is_rollout_field(lowered(key), layout_of_texts)) {
      while (row.contains(name) || columns.contains(name)) name.insert(0, "input_");
    }
    columns[name] = value;
  }
  return columns;
}

}  // namespace

bool keeps_its_form(const Json& row, const DataOptions& options) {
  return is_stored_rollout(row) &&
         (options.response_field.empty() || options.response_field == "response");
}

Json as_rollout(const Json& row, const Json& id, const DataOptions& options, const Group& read) {
  Group asked{.problem = {.id = "", .messages = prompt_in(row, options)}, .columns = read.columns};
  Trajectory trajectory = read.trajectories.at(0);
  if (!asked.problem.messages.empty()) trajectory.messages = conversation_before(asked, trajectory);
  trajectory.messages.push_back({.role = "assistant", .content = trajectory.response});
  if (const std::string_view text = final_text(asked, trajectory); text != trajectory.response)
    trajectory.final_response = std::string(text);
  trajectory.text_only.emplace();
  trajectory.tool_use.reset();
  trajectory.draw.reset();
  const Json columns = columns_around_response(row, id, options, asked.problem.messages);
  Json rollout = to_rows(columns, {.trajectories = {trajectory}}, layout_of_texts).front();
  const std::int64_t tokens = count_at(row, "/usage/completion_tokens");
  rollout["usage"] = {{"prompt_tokens", count_at(row, "/usage/prompt_tokens")},
                      {"completion_tokens", tokens}};
  if (tokens == 0) rollout["usage"] = nullptr;
  return rollout;
}

Json with_scores_of(const Trajectory& trajectory, const Json& row) {
  Json scored = Json::object();
  scored.get_ref<Json::object_t&>().reserve(row.size() + 2);
  for (const auto& [key, value] : row.items()) {
    if (key == correct_field || key == stale_advantage_field) continue;
    scored[key] = key == "scores" ? scores_to_json(trajectory.scores) : value;
    if (key == "scores") add_correct(scored);
  }
  scored["reward"] = number_or_null(trajectory.reward);
  scored["advantage"] = number_or_null(trajectory.advantage);
  return scored;
}

}  // namespace rollmark
