// Each function takes the settings that it knows from the spec, and throws if one is wrong or the
// model does not fit. docs/reference/rewards.md describes the kinds.
#pragma once

#include <memory>

#include "base/spec.h"
#include "reward/models.h"
#include "rollout/reward.h"

namespace rollmark {

std::unique_ptr<Reward> make_math_reward(Spec& spec, Models& models);
std::unique_ptr<Reward> make_code_reward(Spec& spec, Models& models);
std::unique_ptr<Reward> make_instructions_reward(Spec& spec, Models& models);
std::unique_ptr<Reward> make_choice_reward(Spec& spec, Models& models);
std::unique_ptr<Reward> make_match_reward(Spec& spec, Models& models);
std::unique_ptr<Reward> make_json_reward(Spec& spec, Models& models);
std::unique_ptr<Reward> make_format_reward(Spec& spec, Models& models);
std::unique_ptr<Reward> make_length_reward(Spec& spec, Models& models);
std::unique_ptr<Reward> make_whitebox_reward(Spec& spec, Models& models);
std::unique_ptr<Reward> make_relevance_reward(Spec& spec, Models& models);
std::unique_ptr<Reward> make_model_reward(Spec& spec, Models& models);
std::unique_ptr<Reward> make_prm_reward(Spec& spec, Models& models);
std::unique_ptr<Reward> make_judge_reward(Spec& spec, Models& models);
std::unique_ptr<Reward> make_confidence_reward(Spec& spec, Models& models);
std::unique_ptr<Reward> make_env_reward(Spec& spec, Models& models);
std::unique_ptr<Reward> make_tool_reward(Spec& spec, Models& models);
std::unique_ptr<Reward> make_head_reward(Spec& spec, Models& models);
std::unique_ptr<Reward> make_function_reward(Spec& spec, const RunConfig& config);

}  // namespace rollmark
