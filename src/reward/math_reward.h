#pragma once

#include <memory>

#include "core/reward.h"
#include "reward/reward_spec.h"

namespace rollmark {

/// 1 for a final answer that equals the problem's reference, else 0.
std::unique_ptr<Reward> make_math_reward(RewardSpec& spec);

}  // namespace rollmark
