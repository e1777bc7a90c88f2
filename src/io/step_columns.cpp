#include "io/step_columns.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "io/rollout_row.h"
#include "io/tool_columns.h"
#include "rollout/messages.h"
#include "rollout/names.h"

namespace rollmark {
namespace {

constexpr Names<2> shared_fields{"steps", "step_ends"};
constexpr Names<4> tree_fields{"off_policy", "node", "step_rewards", "step_advantages"};
constexpr Names<2> label_fields{"labels", "soft_labels"};
constexpr Names<4> fates{"lookahead", "pruned", "kept", "finished"};

Json cost_fields(const Cost& cost) {
  return {{"requested", cost.requested}, {"generated", cost.generated}};
}

Cost cost_of(const Json& fields) {
  return {.requested = fields.at("requested"), .generated = fields.at("generated")};
}

}  // namespace

bool is_step_field(std::string_view name, RowLayout layout) {
  const auto has = [name](const auto& fields) { return std::ranges::count(fields, name) > 0; };
  if (name == "guide") return layout.has_guide;
  if (name == "completions") return layout.has_labels;
  if (has(tree_fields)) return layout.has_tree();
  if (has(label_fields)) return layout.has_steps() && !layout.has_guide;
  return layout.has_steps() && has(shared_fields);
}

void add_step_fields(const RolloutGroup& group, std::size_t index, RowLayout layout, Json& row) {
  if (group.marks.empty()) return;
  const StepMarks& marks = group.marks[index];
  row["steps"] = Json::array();
  row["step_ends"] = Json::array();
  for (const Step& step : group.trajectories[index].steps) {
    row["steps"].push_back(step.text);
    row["step_ends"].push_back(step.end);
  }
  if (layout.has_guide)
    row["guide"] = marks.guide ? scores_to_json({&*marks.guide, 1}).front() : Json();
  if (layout.has_tree()) {
    row["off_policy"] = group.off_policy;
    row["node"] = marks.node >= 0 ? Json(marks.node) : Json();
    row["step_rewards"] = floats_to_json(marks.rewards);
    row["step_advantages"] = floats_to_json(marks.advantages);
  }
  if (!layout.has_guide) {
    row["labels"] = marks.labels;
    row["soft_labels"] = Json::array();
    for (const auto& share : marks.soft_labels) row["soft_labels"].push_back(number_or_null(share));
  }
}

void add_group_field(const RolloutGroup& group, Json& row) {
  if (!group.has_own_cost()) return;
  row["group"] = {{"size", group.trajectories.size()},
                  {"policy", cost_fields(group.policy)},
                  {"guide", cost_fields(group.guide)}};
  if (group.drawn > 0) row["group"]["drawn"] = group.drawn;
}

void read_step_fields(const Json& row, RowLayout layout, RolloutGroup& group) {
  if (!layout.has_steps()) return;
  StepMarks& marks = group.marks.emplace_back();
  if (!layout.has_guide) {
    marks.labels = row.at("labels").get<std::vector<bool>>();
  } else if (!row.at("guide").is_null()) {
    marks.guide = Score{.value = number_of(row["guide"].at("value"))};
  }
}

void read_group_field(const Json& row, RolloutGroup& group) {
  group.drawn = row.at("group").value("drawn", 0);
  group.policy = cost_of(row.at("group").at("policy"));
  group.guide = cost_of(row.at("group").at("guide"));
}

std::vector<Step> stored_steps(const Json& row, std::string_view response) {
  if (!row.contains("step_ends") || !row.contains("response_ids")) return {};
  try {
    const Json& texts = row.contains("steps") ? row["steps"] : row.at("completions");
    // The response is only the last turn, so it cannot vouch for the steps of several.
    const bool spans_turns = stored_tool_use(row).has_value();
    std::vector<Step> steps;
    for (const int end : row["step_ends"].get<std::vector<int>>()) {
      const std::string text = texts.at(steps.size());
      const std::size_t at = spans_turns ? 0 : response.find(text);
      const bool is_in_order = end >= (steps.empty() ? 1 : steps.back().end);
      if (at == response.npos || !is_in_order || std::cmp_greater(end, row["response_ids"].size()))
        return {};
      if (!spans_turns) response.remove_prefix(at + text.size());
      steps.push_back({.text = text, .end = end});
    }
    return steps.size() == texts.size() ? steps : std::vector<Step>();
  } catch (const Json::exception&) {
    return {};
  }
}

Json tree_row(const Json& id, std::span<const TreeNode> tree) {
  Json nodes = Json::array();
  for (const TreeNode& node : tree) {
    nodes.push_back({{"parent", node.parent < 0 ? Json() : Json(node.parent)},
                     {"text", node.text},
                     {"tokens", node.tokens},
                     {"score", number_or_null(node.score)},
                     {"value", number_or_null(node.value)},
                     {"fate", fates[static_cast<std::size_t>(node.fate)]}});
  }
  return {{"id", id}, {"nodes", nodes}};
}

Json label_row(const Json& rollout) {
  if (rollout["labels"].empty()) return nullptr;
  const Json& prompt = rollout["prompt"];
  // TRL's stepwise layout has no conversational form.
  Json row = {
      {"id", rollout["id"]},
      {"sample", rollout["sample"]},
      {"prompt", prompt.is_string() ? prompt : Json(prompt_text(messages_from_json(prompt)))},
      {"completions", rollout["steps"]}};
  for (const char* key : {"labels", "soft_labels", "reference", "response", "prompt_ids",
                          "response_ids", "loss_mask", "logprobs", "step_ends"})
    row[key] = rollout[key];
  if (rollout.contains(final_response_field))
    row[final_response_field] = rollout[final_response_field];
  if (stored_tool_use(rollout)) row[tool_use_field] = rollout[tool_use_field];
  return row;
}

}  // namespace rollmark
