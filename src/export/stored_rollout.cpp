#include "export/stored_rollout.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "io/columns.h"
#include "io/conversation.h"
#include "io/draw_columns.h"
#include "io/scored_row.h"
#include "io/tool_columns.h"
#include "io/verdicts.h"
#include "rollout/conversation_state.h"
#include "rollout/messages.h"

namespace rollmark {
namespace {

void read_conversation(const Json& row, const std::optional<ToolUse>& use, StoredRollout& rollout) {
  std::vector<Message> messages = messages_from_json(row["messages"]);
  const std::vector<Message> asked = messages_before_reply(row["prompt"]);
  const auto has_system = [](const auto& list) {
    return !list.empty() && list[0].role == "system";
  };
  const int added = has_system(messages) && !has_system(asked) ? 1 : 0;
  std::ptrdiff_t size = std::min(std::ssize(asked) + added, std::ssize(messages));
  // An agent writes its own prompt.
  if (use) {
    if (!use->tools.empty()) rollout.template_columns["tools"] = use->tools;
    if (!use->template_variables.empty())
      rollout.template_columns["chat_template_kwargs"] = use->template_variables;
    Trajectory part;
    part.messages = messages;
    part.tool_use = use;
    size = std::ssize(prompt_messages(part));
  }
  const auto end = messages.begin() + size;
  rollout.prompt.assign(messages.begin(), end);
  rollout.reply.assign(end, messages.end());
  rollout.response = text_of(row["response"]);
  rollout.id = text_of(row["id"]);
  if (const Json* reference = find_member(row, "reference"))
    rollout.reference = text_of(*reference);
}

void read_scored_row(const Json& row, DataOptions columns, StoredRollout& rollout) {
  if (columns.response_field.empty()) columns.response_field = scored_column_of(row);
  rollout.prompt = prompt_in(row, columns);
  if (rollout.prompt.empty()) fail_for_missing(row, Meaning::prompt, columns.prompt_field);
  if (!has_response_column(row, columns))
    fail_for_missing(row, Meaning::response, columns.response_field);
  rollout.response = response_in(row, columns).value_or("");
  rollout.reply = {{.role = "assistant", .content = rollout.response}};
  if (const auto reference = find_column(row, Meaning::reference, columns.reference_field))
    rollout.reference = text_of(*reference->value);
  if (const auto id = find_column(row, Meaning::id, columns.id_field))
    rollout.id = text_of(*id->value);
}

void read_marks(const Json& row, StoredRollout& rollout) {
  const Json finish = row.value("finish_reason", Json());
  rollout.has_failed = finish == "error";
  rollout.is_whole = finish != "length" && finish != "tool_calls" && finish != "max_turns";
  const Json* reward = find_member(row, "reward");
  if (reward != nullptr) rollout.reward = number_of(*reward);
  if (reward != nullptr && !rollout.reward) {
    fail(ErrorCode::input, "the reward is {}. Write a number, with a point for decimals.",
         excerpt(dump_json(*reward)));
  }
  const Json scores = row.value("scores", Json());
  if (!scores.is_object()) return;
  rollout.has_failed |= !scores.empty() && !rollout.reward;
  const Json verdict = verdict_of(row).value_or(Json());
  rollout.is_wrong = verdict == false;
  if (verdict.is_boolean() && !rollout.has_failed) rollout.correct = verdict == true;
  rollout.weight = stored_draw(row).value_or(DrawRecord()).weight();
}

}  // namespace

StoredRollout read_rollout(Json row, const DataOptions& columns) {
  StoredRollout rollout{.row = std::make_shared<const Json>(std::move(row))};
  const Json& fields = *rollout.row;
  const auto agents_use = fields.contains("last_part") ? stored_tool_use(fields) : std::nullopt;
  const bool is_of_a_run =
      std::ranges::all_of(std::array{"id", "prompt", "messages", "response", "response_ids"},
                          [&fields](const char* key) { return fields.contains(key); });
  if (is_of_a_run && scored_column_of(fields).empty()) {
    read_conversation(fields, agents_use, rollout);
  } else {
    read_scored_row(fields, columns, rollout);
  }
  read_marks(fields, rollout);
  // Each part has its episode's finish_reason.
  if (agents_use) rollout.is_whole = !agents_use->has_cut_turn;
  return rollout;
}

}  // namespace rollmark
