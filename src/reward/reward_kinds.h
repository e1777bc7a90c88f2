// The table of the kinds of reward.
#pragma once

#include <string_view>
#include <vector>

#include "reward/kinds.h"

namespace rollmark {

enum class RewardRole {
  scores,
  verifies,  ///< It says right or wrong, unless its setting `verifier` is false.
  shapes,    ///< It looks at a response's form, whatever the task.
};

struct RewardKind {
  decltype(&make_math_reward) make = nullptr;
  /// The settings that do not shape its scores, so that a resumed run may change them.
  std::vector<std::string_view> free_settings{};
  RewardRole role = RewardRole::scores;
};

/// One that does not exist has the defaults.
RewardKind reward_kind(const std::string& name);
std::vector<std::string> reward_kind_names();

/// The key of its score in `scores`.
std::string take_score_name(Spec& spec);

/// Throws for a kind that does not exist.
std::unique_ptr<Reward> make_reward(Spec& spec, const RunConfig& config, Models& models);

/// The kinds that a spec stands for: one, or for `none` none. `auto` stands for its verifiers,
/// without those whose names others of `all` specs have.
std::vector<std::string> kinds_in(const Spec& spec, const std::vector<std::string>& all);

/// For a message. It leaves out the settings, which may hold a server's address and so a secret.
std::string reward_place(std::string_view option, const std::string& spec);

}  // namespace rollmark
