#include "core/fail.h"
#include "reward/kinds.h"
#include "rollmark/math.h"

namespace rollmark {
namespace {

class MathReward final : public Reward {
 public:
  explicit MathReward(MathOptions options) : options_(options) {}

  RewardTraits traits() const override {
    return {.reference = Need::required, .is_probability = true};
  }

  PendingScore start(const Group& group, const Trajectory& trajectory) const override {
    const std::string& reference = required_reference(group);
    return deferred([&] { return verify_math(trajectory.response, reference, options_); });
  }

 private:
  MathOptions options_;
};

}  // namespace

std::unique_ptr<Reward> make_math_reward(Spec& spec, Models& /*models*/) {
  if (!spec.model.empty()) fail(ErrorCode::usage, "the math reward takes no model. Write math.");
  return std::make_unique<MathReward>(MathOptions{.strict = spec.take_switch("strict", false)});
}

}  // namespace rollmark
