#include "io/tool_columns.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "rollout/names.h"

namespace rollmark {
namespace {

/// An object, or the one that a table's cell spells as JSON. Null for anything else.
Json object_in(const Json& value) {
  if (!value.is_string()) return value.is_object() ? value : Json();
  const std::string_view text = trimmed(value.get_ref<const std::string&>());
  if (text.empty()) return Json::object();
  try {
    return text.starts_with('{') ? parse_json(text) : Json();
  } catch (const Error&) {
    return nullptr;
  }
}

/// A table's header may have a space for the underscore.
const Json* column(const Json& row, std::string_view name) {
  const Json* found = find_member(row, name);
  return found != nullptr ? found : find_member(row, replaced(name, "_", " "));
}

[[noreturn]] void refuse_kwargs(const Json& value) {
  fail(
      ErrorCode::input,
      R"(tools_kwargs is {}. Write it as JSON, with an object for each tool: {{"NAME": {{...}}}}.)",
      excerpt(dump_json(value)));
}

CallRecord call_from_json(const Json& fields) {
  return {.turn = fields.at("turn"),
          .name = fields.at("name"),
          .status = from_name<CallStatus>(fields.at("status").get<std::string>()).value(),
          .reward = number_of(fields.at("reward")),
          .truncated = fields.at("truncated")};
}

}  // namespace

Json tools_kwargs_of(const Json& row) {
  const Json* extra = column(row, "extra_info");
  const Json extra_info = extra == nullptr ? Json() : object_in(*extra);
  const Json* given = column(row, "tools_kwargs");
  if (given == nullptr && extra_info.is_object()) given = find_member(extra_info, "tools_kwargs");
  Json kwargs = Json::object();
  if (given == nullptr) return kwargs;

  const Json by_tool = object_in(*given);
  if (by_tool.is_null()) refuse_kwargs(*given);
  for (const auto& [tool, value] : by_tool.items()) {
    // Parquet gives every row the keys of all rows.
    if (value.is_null()) continue;
    kwargs[tool] = object_in(value);
    if (kwargs[tool].is_null()) refuse_kwargs(*given);
  }
  return kwargs;
}

Json tool_use_to_json(const ToolUse& use) {
  Json calls = Json::array();
  for (const CallRecord& call : use.calls) {
    calls.push_back({{"turn", call.turn},
                     {"name", call.name},
                     {"status", name_of(call.status)},
                     {"reward", number_or_null(call.reward)},
                     {"truncated", call.truncated}});
  }
  Json rewards = Json::object();
  for (const auto& [name, reward] : use.rewards) rewards[name] = number_or_null(reward);
  Json fields = {{"turns", use.turns}, {"calls", calls}, {"rewards", rewards}};
  for (const ReplyRecord& reply : use.replies) {
    fields["replies"].push_back({{"turn", reply.turn},
                                 {"messages", reply.messages},
                                 {"reward", number_or_null(reply.reward)}});
  }
  if (use.final_reward) fields["final_reward"] = *use.final_reward;
  if (!use.tools.empty()) fields["tools"] = parse_json(use.tools);
  if (!use.template_variables.empty())
    fields["chat_template_kwargs"] = parse_json(use.template_variables);
  if (use.dropped_turns > 0) fields["dropped_turns"] = use.dropped_turns;
  if (use.has_cut_turn) fields["has_cut_turn"] = true;
  return fields;
}

std::optional<ToolUse> stored_tool_use(const Json& row) {
  try {
    const Json& fields = row.at(tool_use_field);
    ToolUse use{.turns = fields.at("turns")};
    for (const Json& call : fields.at("calls")) use.calls.push_back(call_from_json(call));
    for (const auto& [name, reward] : fields.at("rewards").items()) {
      use.rewards[name] = number_of(reward);
    }
    for (const Json& reply : fields.value("replies", Json()))
      use.replies.push_back(
          {reply.at("turn"), reply.at("messages"), number_of(reply.at("reward"))});
    use.final_reward = number_of(fields.value("final_reward", Json()));
    if (fields.contains("tools")) use.tools = dump_json(fields["tools"]);
    if (fields.contains("chat_template_kwargs"))
      use.template_variables = dump_json(fields["chat_template_kwargs"]);
    use.dropped_turns = fields.value("dropped_turns", 0);
    use.has_cut_turn = fields.value("has_cut_turn", false);
    return use;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

bool has_calls(const Json& row) {
  return row.contains(tool_use_field) && !stored_tool_use(row).value_or(ToolUse()).calls.empty();
}

}  // namespace rollmark
