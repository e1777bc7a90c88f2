#include "io/rollout_row.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "io/draw_columns.h"
#include "io/step_columns.h"
#include "io/tool_columns.h"
#include "io/verdicts.h"
#include "rollout/messages.h"
#include "rollout/names.h"

namespace rollmark {
namespace {

constexpr Names<15> rollout_fields{"id",        "sample",   "prompt",     "reference",
                                   "messages",  "response", "prompt_ids", "response_ids",
                                   "loss_mask", "logprobs", "error",      "finish_reason",
                                   "reward",    "scores",   "advantage"};

std::optional<double> optional_number(const Json& value) {
  if (value.is_null()) return std::nullopt;
  return value.get<double>();
}

template <typename Enum>
Enum named(const Json& value) {
  const auto found = from_name<Enum>(value.get<std::string>());
  if (!found) fail(ErrorCode::input, "{} is not a known status", dump_json(value));
  return *found;
}

Sequence sequence_of(const Json& row) {
  const std::vector<Token> ids = row.at("response_ids");
  const std::vector<int> mask = row.at("loss_mask");
  std::vector<float> logprobs;
  for (const Json& value : row.at("logprobs"))
    logprobs.push_back(value.is_null() ? NAN : value.get<float>());
  if (mask.size() != ids.size() || logprobs.size() != ids.size()) {
    fail(ErrorCode::input, "its ids, loss mask and log-probabilities differ in length");
  }
  Sequence sequence;
  sequence.append({.origin = Origin::prompt, .ids = row.at("prompt_ids")});
  for (std::size_t i = 0; i < ids.size();) {
    const int sampled = mask[i];
    Segment segment{.origin = sampled != 0 ? Origin::sampled : Origin::chat_template, .ids = {}};
    for (; i < ids.size() && mask[i] == sampled; ++i) {
      segment.ids.push_back(ids[i]);
      if (sampled != 0) segment.logprobs.push_back(logprobs[i]);
    }
    sequence.append(std::move(segment));
  }
  return sequence;
}

void mark_as_text(const Usage& usage, Json& row) {
  for (const char* key : {"prompt_ids", "response_ids", "loss_mask", "logprobs"})
    row[key] = nullptr;
  row["token_exact"] = false;
  row["usage"] = {{"prompt_tokens", usage.prompt_tokens},
                  {"completion_tokens", usage.completion_tokens}};
}

Usage usage_of(const Json& row) {
  return {.prompt_tokens = count_at(row, "/usage/prompt_tokens"),
          .completion_tokens = count_at(row, "/usage/completion_tokens")};
}

Json to_row(const Json& columns, const Trajectory& trajectory) {
  Json row = {{"id", columns["id"]}, {"sample", trajectory.sample}};
  row.get_ref<Json::object_t&>().reserve(columns.size() + rollout_fields.size());
  if (trajectory.part) row["part"] = *trajectory.part;
  row.update(columns);
  row["messages"] = messages_to_json(trajectory.messages);
  row["response"] = trajectory.response;
  if (trajectory.final_response) row[final_response_field] = *trajectory.final_response;
  if (trajectory.starts_in_reasoning) row[starts_in_reasoning_field] = true;
  row["prompt_ids"] = trajectory.sequence.prompt_ids();
  row["response_ids"] = trajectory.sequence.response_ids();
  row["loss_mask"] = trajectory.sequence.loss_mask();
  row["logprobs"] = floats_to_json(trajectory.sequence.logprobs());
  if (trajectory.text_only) mark_as_text(*trajectory.text_only, row);
  if (trajectory.tool_use) row[tool_use_field] = tool_use_to_json(*trajectory.tool_use);
  row["finish_reason"] = name_of(trajectory.finish_reason);
  row["error"] = trajectory.error.empty() ? Json() : Json(trajectory.error);
  row["reward"] = number_or_null(trajectory.reward);
  row["scores"] = scores_to_json(trajectory.scores);
  add_correct(row);
  row["advantage"] = number_or_null(trajectory.advantage);
  if (trajectory.draw) row[draw_field] = draw_to_json(*trajectory.draw);
  return row;
}

/// Any part's row is scored as the whole episode is, so it has what rewards read of that.
Trajectory as_part_of(const Trajectory& episode, Trajectory part) {
  part.sample = episode.sample;
  part.final_response = episode.final_response.value_or(episode.response);
  part.finish_reason = episode.finish_reason;
  part.tool_use.value().final_reward = episode.tool_use.value().final_reward;
  part.scores = episode.scores;
  part.reward = episode.reward;
  part.advantage = episode.advantage;
  part.draw = episode.draw;
  return part;
}

/// Joins the trajectory that was added last to the earlier parts of its episode.
void join_part(const Json& row, std::vector<Trajectory>& all) {
  const int part = all.back().part.emplace(row.at("part"));
  if (part == 0 || all.size() < 2) return;
  Trajectory added = std::move(all.back());
  all.pop_back();
  if (part == row.at("last_part")) {
    added.other_parts = std::move(all.back().other_parts);
    all.back().other_parts.clear();
    std::swap(added, all.back());
  }
  all.back().other_parts.push_back(std::move(added));
}

Trajectory from_row(const Json& row, RowLayout layout) {
  const bool has_tools = layout.has_tools;
  const bool is_text = !layout.has_ids;
  const std::optional<ToolUse> tool_use = has_tools ? stored_tool_use(row) : std::nullopt;
  if (has_tools && !tool_use) fail(ErrorCode::input, "not a rollout with tools");
  try {
    const bool has_failed = row.at("finish_reason") == "error";
    return {.sample = row.at("sample"),
            .messages = messages_from_json(row.at("messages")),
            .response = row.at("response"),
            .sequence = is_text ? Sequence() : sequence_of(row),
            .finish_reason = named<FinishReason>(row.at("finish_reason")),
            .error = row.at("error").is_null() ? "" : row["error"].get<std::string>(),
            .scores = scores_of(row.at("scores")),
            .reward = optional_number(row.at("reward")),
            .advantage = optional_number(row.at("advantage")),
            .state = has_failed ? RolloutState::failed : RolloutState::completed,
            .tool_use = tool_use,
            .text_only = is_text ? std::optional(usage_of(row)) : std::nullopt,
            .draw = stored_draw(row)};
  } catch (const Json::exception& error) {
    fail(ErrorCode::input, "not a rollout ({})", error.what());
  }
}

}  // namespace

bool is_later_field(std::string_view name) {
  return name == final_response_field || name == correct_field || name == starts_in_reasoning_field;
}

void rename_later_fields(Json& row) {
  Json renamed = Json::object();
  bool is_users = true;
  for (auto& [key, value] : row.get_ref<Json::object_t&>()) {
    is_users &= key != "response";
    std::string name = key;
    while (is_users && is_later_field(lowered(key)) && row.contains(name)) name.insert(0, "input_");
    renamed[name] = std::move(value);
  }
  row = std::move(renamed);
}

bool is_rollout_field(std::string_view name, RowLayout layout) {
  if (name == stale_advantage_field || is_later_field(name)) return true;
  if (name == tool_use_field) return layout.has_tools;
  if (name == draw_field) return layout.has_rounds || layout.has_step_values;
  if (name == "group") return layout.states_group();
  if (name == group_size_field) return layout.is_given;
  if (name == "part" || name == "parts" || name == "last_part") return layout.has_parts;
  if (name == "token_exact" || name == "usage") return !layout.has_ids;
  if (is_step_field(name, layout)) return true;
  return std::ranges::find(rollout_fields, name) != rollout_fields.end();
}

Json floats_to_json(const std::vector<float>& values) {
  Json list = Json::array();
  for (const float value : values) {
    list.push_back(number_or_null(parse_number<double>(fmt::format("{}", value))));
  }
  return list;
}

std::vector<Score> scores_of(const Json& object) {
  std::vector<Score> scores;
  for (const auto& [name, fields] : object.items()) {
    Score score{.name = name,
                .value = optional_number(fields.at("value")),
                .status = named<ScoreStatus>(fields.at("status")),
                .reason = fields.value("reason", "")};
    if (fields.contains("answer")) score.answer = fields["answer"].get<std::string>();
    score.steps = fields.value("steps", std::vector<double>());
    score.truncated = fields.value("truncated", false);
    score.raw = optional_number(fields.value("raw", Json()));
    score.is_verdict = is_verdict(name, fields);
    scores.push_back(std::move(score));
  }
  return scores;
}

Json scores_to_json(std::span<const Score> scores) {
  Json object = Json::object();
  for (const Score& score : scores) {
    Json& fields = object[score.name];
    fields["value"] = number_or_null(score.value);
    fields["status"] = name_of(score.status);
    if (score.raw) fields["raw"] = *score.raw;
    if (!score.steps.empty()) fields["steps"] = score.steps;
    if (score.truncated) fields["truncated"] = true;
    if (score.answer) fields["answer"] = *score.answer;
    if (!score.reason.empty()) fields["reason"] = score.reason;
    const bool is_usual = score.is_verdict ? score.name == "math" : !is_verdict(score.name, fields);
    if (!is_usual) fields[verifier_field] = score.is_verdict;
  }
  return object;
}

Sequence stored_sequence(const Json& row) {
  try {
    return row.contains("loss_mask") ? sequence_of(row) : Sequence();
  } catch (const std::exception&) {
    return {};
  }
}

void read_ending(const Json& row, Trajectory& trajectory) {
  const auto text_at = [&row](const char* key) {
    const auto found = row.find(key);
    return found == row.end() ? nullptr : found->get_ptr<const std::string*>();
  };
  const std::string* response = text_at("response");
  if (response != nullptr && *response != trajectory.response) return;
  const std::string* finish = text_at("finish_reason");
  if (finish != nullptr && *finish == "length") trajectory.finish_reason = FinishReason::length;
  const auto is_opened = row.find(starts_in_reasoning_field);
  trajectory.starts_in_reasoning = is_opened != row.end() && *is_opened == true;
  // In other data, a column of that name is the user's own.
  const std::string* text = row.contains("response_ids") ? text_at(final_response_field) : nullptr;
  if (text != nullptr &&
      (!is_last_part(row) || trajectory.response.find(*text) != std::string::npos))
    trajectory.final_response = *text;
}

std::vector<Json> rows_of(const Json& columns, const RolloutGroup& group, std::size_t index,
                          RowLayout layout) {
  const Trajectory& episode = group.trajectories[index];
  std::vector<Json> rows;
  add_step_fields(group, index, layout, rows.emplace_back(to_row(columns, episode)));
  for (const Trajectory& part : episode.other_parts)
    rows.push_back(to_row(columns, as_part_of(episode, part)));
  for (Json& row : rows) add_group_field(group, row);
  if (!layout.has_parts) return rows;
  std::ranges::sort(rows, {}, [](const Json& row) { return count_at(row, "/part"); });
  for (Json& row : rows) row.update({{"parts", rows.size()}, {"last_part", episode.part.value()}});
  return rows;
}

std::vector<Json> to_rows(const Json& columns, const RolloutGroup& group, RowLayout layout) {
  std::vector<Json> rows;
  rows.reserve(group.trajectories.size());
  for (std::size_t i = 0; i < group.trajectories.size(); ++i)
    std::ranges::move(rows_of(columns, group, i, layout), std::back_inserter(rows));
  return rows;
}

void add_row(const Json& row, RowLayout layout, RolloutGroup& group) {
  group.trajectories.push_back(from_row(row, layout));
  read_ending(row, group.trajectories.back());
  read_step_fields(row, layout, group);
  if (layout.states_group()) read_group_field(row, group);
  if (layout.has_parts) join_part(row, group.trajectories);
}

bool is_stored_rollout(const Json& row) {
  return std::ranges::all_of(rollout_fields,
                             [&row](std::string_view key) { return row.contains(key); });
}

bool is_last_part(const Json& row) {
  return !row.contains("last_part") || row.value("part", Json()) == row["last_part"];
}

Json problem_columns_of(Json row) {
  rename_later_fields(row);
  const bool has_parts = row.contains("last_part") && row.contains(tool_use_field);
  Json columns = Json::object();
  for (auto& [key, value] : row.get_ref<Json::object_t&>()) {
    if (key == "messages") break;
    if (key != "sample" && (key != "part" || !has_parts)) columns[key] = std::move(value);
  }
  return columns;
}

bool continues_group(const Json& row) {
  return count_at(row, "/sample") > 0 || (row.contains("last_part") && count_at(row, "/part") > 0);
}

int group_size(const Json& row, RowLayout layout, int n) {
  if (layout.is_given) return row.at(group_size_field);
  return layout.states_group() ? row.at("group").at("size").get<int>() : n;
}

}  // namespace rollmark
