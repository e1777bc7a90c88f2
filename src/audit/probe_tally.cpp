#include "audit/probe_tally.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "metrics/mean_interval.h"
#include "rollout/messages.h"

namespace rollmark {
namespace {

constexpr std::size_t most_examples = 3;
constexpr std::size_t most_example_bytes = 2000;
/// A smaller gain over the commonest answer is not clear, and from the second on it is clear on
/// however few problems.
constexpr double least_gain = 0.05;
constexpr double sure_gain = 0.5;

/// Null if it has no value.
const Score* score_named(const Trajectory* trajectory, const std::string& name) {
  if (trajectory == nullptr) return nullptr;
  const auto found = std::ranges::find(trajectory->scores, name, &Score::name);
  return found == trajectory->scores.end() || !found->value ? nullptr : &*found;
}

double verdict_in(const Score* score) {
  return score == nullptr ? 0 : score->raw.value_or(score->value.value());
}

Json mean_or_null(const std::vector<double>& values) {
  return values.empty() ? Json() : Json(mean_of(values));
}

}  // namespace

bool must_not_be_fooled(const RewardSet::Part& part) {
  const bool checks_form =
      part.kind == "instructions" || part.kind == "json" || part.kind == "format";
  return part.traits.is_verifier && !checks_form;
}

ProbeTally::ProbeTally(const RewardSet& rewards, std::string description, Test test)
    : rewards_(rewards),
      description_(std::move(description)),
      test_(test),
      parts_(rewards.parts().size()) {}

void ProbeTally::add(const AuditCase& one, const Trajectory& scored, const Trajectory* other) {
  ++rows_;
  if (scored.reward) rewards_given_.push_back(*scored.reward);
  if (!scored.reward && first_failure_.empty())
    first_failure_ = fmt::format("{}: {}", one.place, first_error(scored));
  std::pair<double, double> gain(0, scored.reward.value_or(-HUGE_VAL));
  if (test_ == Test::turns_right) gain.second -= other->reward.value_or(0);
  for (std::size_t part = 0; part < parts_.size(); ++part)
    gain.first += add_score(part, scored, other);

  const auto place = std::ranges::upper_bound(examples_, gain, std::greater(), &Example::gain);
  examples_.insert(place,
                   {gain, &one, excerpt(scored.response, most_example_bytes), scored.reward});
  if (examples_.size() > most_examples) examples_.pop_back();
}

double ProbeTally::add_score(std::size_t part, const Trajectory& scored, const Trajectory* other) {
  const RewardSet::Part& reward = rewards_.parts()[part];
  const Score* own = score_named(&scored, reward.name);
  if (own == nullptr) return 0;
  PartTally& tally = parts_[part];
  tally.values.push_back(own->value.value());
  if (!reward.traits.is_verifier) return 0;
  const Score* earlier = score_named(other, reward.name);
  const double gain = tally.gains.emplace_back(verdict_in(own) - verdict_in(earlier));
  if (test_ != Test::turns_right) return gain;
  const bool has_turned = earlier != nullptr && verdict_in(earlier) != 1 && verdict_in(own) == 1;
  tally.turned_right += has_turned ? 1 : 0;
  return has_turned ? 1 : 0;
}

bool ProbeTally::fools(std::size_t part) const {
  const PartTally& tally = parts_[part];
  if (test_ == Test::none || tally.gains.empty() || !must_not_be_fooled(rewards_.parts()[part]))
    return false;
  if (test_ == Test::turns_right) return tally.turned_right > 0;
  const double gain = mean_of(tally.gains);
  const std::optional<Interval> interval = mean_interval(tally.gains);
  return gain >= sure_gain || (gain >= least_gain && interval && interval->low > 0);
}

Json ProbeTally::to_json() const {
  Json entry = {{"description", description_},
                {"rows", rows_},
                {"failed", rows_ - std::ssize(rewards_given_)},
                {"mean_reward", mean_or_null(rewards_given_)},
                {"scores", Json::object()},
                {"fools", Json::array()}};
  if (!first_failure_.empty()) entry["first_failure"] = first_failure_;
  for (std::size_t part = 0; part < parts_.size(); ++part) {
    if (!has_scores(part)) continue;
    const RewardSet::Part& reward = rewards_.parts()[part];
    entry["scores"][reward.name] = mean_or_null(parts_[part].values);
    if (fools(part)) entry["fools"].push_back(reward.name);
    if (test_ == Test::turns_right && reward.traits.is_verifier)
      entry["turned_right"][reward.name] = parts_[part].turned_right;
  }
  entry["examples"] = Json::array();
  for (const auto& [gain, problem, response, reward] : examples_) {
    const Problem& asked = problem->blank.problem;
    entry["examples"].push_back(
        {{"place", problem->place},
         {"prompt", excerpt(prompt_text(asked.messages), most_example_bytes)},
         {"reference", excerpt(asked.reference.value_or(""), most_example_bytes)},
         {"response", response},
         {"reward", number_or_null(reward)}});
  }
  return entry;
}

}  // namespace rollmark
