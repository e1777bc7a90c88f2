#include "reward/reward_kinds.h"

#include <fmt/ranges.h>

#include <map>
#include <ranges>

#include "base/fail.h"
#include "base/strings.h"
#include "reward/verifiers/task_kind.h"

namespace rollmark {
namespace {

const std::map<std::string, RewardKind>& reward_kinds() {
  static const std::vector<std::string_view> where_model_runs{
      "device", "server", "key_env", "concurrency", "timeout", "retries", "patience"};
  static const std::map<std::string, RewardKind> kinds{
      {"auto", {nullptr, {"concurrency"}, RewardRole::verifies}},
      {"math", {make_math_reward, {}, RewardRole::verifies}},
      {"code", {make_code_reward, {"concurrency"}, RewardRole::verifies}},
      {"instructions", {make_instructions_reward, {}, RewardRole::verifies}},
      {"choice", {make_choice_reward, {}, RewardRole::verifies}},
      {"match", {make_match_reward, {}, RewardRole::verifies}},
      {"json", {make_json_reward, {}, RewardRole::verifies}},
      {"format", {make_format_reward, {}, RewardRole::shapes}},
      {"length", {make_length_reward, {}, RewardRole::shapes}},
      {"whitebox", {make_whitebox_reward}},
      {"relevance", {make_relevance_reward, where_model_runs}},
      {"model", {make_model_reward, where_model_runs}},
      {"prm", {make_prm_reward, where_model_runs}},
      {"judge", {make_judge_reward, where_model_runs}},
      {"confidence", {make_confidence_reward, where_model_runs}},
      {"head", {make_head_reward, where_model_runs}},
      {"env", {make_env_reward}},
      {"tool", {make_tool_reward}}};
  return kinds;
}

}  // namespace

RewardKind reward_kind(const std::string& name) {
  if (name == "function") return {.free_settings = {"timeout", "concurrency"}};
  const auto found = reward_kinds().find(name);
  return found == reward_kinds().end() ? RewardKind() : found->second;
}

std::vector<std::string> reward_kind_names() {
  const auto names = std::views::keys(reward_kinds());
  return {names.begin(), names.end()};
}

std::unique_ptr<Reward> make_reward(Spec& spec, const RunConfig& config, Models& models) {
  if (spec.kind == "function") return make_function_reward(spec, config);
  if (const auto make = reward_kind(spec.kind).make) return make(spec, models);
  fail(ErrorCode::usage,
       "there is no reward of the kind \"{}\". The kinds are: {}. A function is FILE.py:NAME.",
       excerpt(spec.kind), fmt::join(std::views::keys(reward_kinds()), ", "));
}

std::string take_score_name(Spec& spec) {
  const std::string function = spec.model.substr(spec.model.rfind(':') + 1);
  return spec.take("name").value_or(spec.kind == "function" ? function : spec.kind);
}

std::string reward_place(std::string_view option, const std::string& spec) {
  return fmt::format("{} {}", option, spec.substr(0, spec.find(',')));
}

std::vector<std::string> kinds_in(const Spec& spec, const std::vector<std::string>& all) {
  if (spec.without({}) == "none") return {};
  if (spec.kind != "auto") return {spec.kind};
  std::vector<std::string> kinds(task_kinds.begin(), task_kinds.end());
  for (const std::string& text : all) {
    Spec other(text);
    std::erase(kinds, other.take("name").value_or(other.kind));
  }
  return kinds;
}

}  // namespace rollmark
