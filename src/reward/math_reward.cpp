#include "reward/math_reward.h"

#include "core/fail.h"
#include "rollmark/math.h"

namespace rollmark {
namespace {

class MathReward final : public Reward {
 public:
  explicit MathReward(MathOptions options) : options_(options) {}

  std::vector<Score> score(const Problem& problem,
                           const std::vector<const Trajectory*>& trajectories) const override {
    if (!problem.reference) fail(ErrorCode::input, "the row has no reference");
    std::vector<Score> scores;
    scores.reserve(trajectories.size());
    for (const Trajectory* trajectory : trajectories) {
      scores.push_back(verify_math(trajectory->response, *problem.reference, options_));
    }
    return scores;
  }

 private:
  MathOptions options_;
};

}  // namespace

std::unique_ptr<Reward> make_math_reward(RewardSpec& spec) {
  if (!spec.model.empty()) fail(ErrorCode::usage, "the math reward takes no model. Write math.");
  return std::make_unique<MathReward>(MathOptions{.strict = spec.take_switch("strict", false)});
}

}  // namespace rollmark
