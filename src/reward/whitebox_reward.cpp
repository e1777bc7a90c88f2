// The reward of "Rethinking the Role of Proxy Rewards in Language Model Alignment".
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "reward/kinds.h"
#include "reward/models/relevance.h"
#include "reward/text_features.h"
#include "reward/user_text.h"
#include "text/rendered_prompt.h"

namespace rollmark {
namespace {

/// The relevance at which a constrained response earns as much as the longest open-ended one.
constexpr double full_relevance = 3.5;

std::string take_role(Spec& spec, const std::string& key, const std::string& fallback) {
  std::string role = spec.take(key).value_or(fallback);
  if (role.empty()) fail(ErrorCode::usage, "{} is empty. Give the role's name.", key);
  return role;
}

double given_relevance(const Json& row, const std::string& name) {
  const Json* cell = find_member(row, name);
  const auto number = cell == nullptr ? std::nullopt : number_of(*cell);
  if (!number) fail(ErrorCode::input, "the row has no number in the column \"{}\"", name);
  return *number;
}

class WhiteboxReward final : public Reward {
 public:
  WhiteboxReward(Spec& spec, Models& models)
      : relevance_field_(spec.take("relevance_field")),
        rewards_length_(spec.take_switch("length_incentive", true)),
        punishes_repetition_(spec.take_switch("repetition_penalty", true)),
        scales_(spec.take_switch("relevance_scaling", !spec.model.empty() || relevance_field_)),
        branches_(spec.take_switch("reward_branching", true)),
        cuts_(spec.take_switch("do_strip", false)),
        max_sequence_length_(spec.take_count("max_sequence_length", 512, 0, 1 << 30)),
        rendering_{.system = spec.take("system").value_or(""),
                   .user_role = take_role(spec, "user_role", "### Instruction"),
                   .assistant_role = take_role(spec, "assistant_role", "### Response")} {
    const std::string colon = spec.take_switch("role_colon", true) ? ":" : "";
    roles_ = {rendering_.user_role + colon, rendering_.assistant_role + colon};
    if (!scales_ || relevance_field_) return;
    if (spec.model.empty()) {
      fail(ErrorCode::usage,
           "relevance_scaling needs a model. Write whitebox:MODEL, or name a column of numbers "
           "with relevance_field=.");
    }
    relevance_.emplace(spec, models);
  }

  RewardTraits traits() const override {
    if (!relevance_) return {.reads_final_text = true};
    return {.prompt = Need::required,
            .reference = branches_ ? Need::optional : Need::none,
            .waits = true,
            .reads_final_text = true,
            .changed_in = relevance_->changed_in()};
  }

  PendingScore start(const Group& group, const Trajectory& trajectory) const override {
    const bool is_constrained = scales_ && branches_ && has_constrained_type(*group.columns);
    const std::string response(final_text(group, trajectory));
    PendingScore relevance = start_relevance(group, response, is_constrained);
    return deferred([this, response, is_constrained, relevance = std::move(relevance)]() mutable {
      Score score = relevance.valid() ? relevance.get() : Score();
      score.value = combine(response, score.value.value_or(1), is_constrained);
      return score;
    });
  }

 private:
  static bool has_constrained_type(const Json& row) {
    const Json* type = find_member(row, "qtype");
    return type != nullptr && *type == "CONSTRAINED";
  }

  /// Of the whole response, also where the features are those of its cut.
  PendingScore start_relevance(const Group& group, const std::string& response,
                               bool is_constrained) const {
    if (relevance_) {
      const std::string anchor =
          is_constrained ? required_reference(group)
                         : user_text(without_rendering(required_prompt(group)), rendering_);
      return relevance_->start(anchor, response, group.caller);
    }
    if (!scales_ || !relevance_field_) return {};
    return ready({.value = given_relevance(*group.columns, *relevance_field_)});
  }

  double combine(std::string_view response, double relevance, bool is_constrained) const {
    const TextFeatures features = text_features(cuts_ ? cut_at_roles(response, roles_) : response);
    const double length = rewards_length_ ? features.length_incentive : 1;
    const double base = is_constrained ? relevance / full_relevance * (max_sequence_length_ / 100.0)
                                       : length * relevance;
    return punishes_repetition_ ? base * features.unique_trigram_ratio : base;
  }

  std::optional<std::string> relevance_field_;
  bool rewards_length_;
  bool punishes_repetition_;
  bool scales_;
  bool branches_;
  bool cuts_;
  int max_sequence_length_;
  PromptTemplate rendering_;
  std::vector<std::string> roles_;
  std::optional<Relevance> relevance_;
};

}  // namespace

std::unique_ptr<Reward> make_whitebox_reward(Spec& spec, Models& models) {
  return std::make_unique<WhiteboxReward>(spec, models);
}

}  // namespace rollmark
