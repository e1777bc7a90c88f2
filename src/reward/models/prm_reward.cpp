// Process reward models: one score for each step.
#include <algorithm>

#include "base/fail.h"
#include "base/strings.h"
#include "metrics/logistic.h"
#include "reward/kinds.h"
#include "reward/models/prm_format.h"
#include "rollout/messages.h"
#include "text/rendered_prompt.h"
#include "text/steps.h"

namespace rollmark {
namespace {

constexpr std::size_t most_steps = 16384;

class PrmReward final : public Reward {
 public:
  PrmReward(Spec& spec, Models& models)
      : scorer_(spec, models, HeadScope::tokens),
        format_(take_prm_format(spec, scorer_)),
        separator_(spec.take("step_separator")) {
    scorer_.take_limit(spec);
    scorer_.quoting().add_tags(format_.tags);
    if (separator_) separator_ = with_newlines(*separator_);
    if (separator_ == "") fail(ErrorCode::usage, "the step separator is empty. Give a text.");
    // A template that refuses or rewrites the steps would fail every row.
    encode("1", {"1", "2"});
  }

  RewardTraits traits() const override {
    return {.prompt = Need::required, .is_probability = true, .waits = true, .gives_steps = true};
  }

  PendingScore start(const Group& group, const Trajectory& trajectory) const override {
    const std::string question = prompt_text(without_rendering(required_prompt(group)));
    check_text_size(trajectory.response.size());
    std::vector<std::string> steps = given_steps(group, trajectory);
    if (steps.empty()) steps = steps_of(trajectory.response);
    if (steps.empty()) return nothing_to_grade("The response has no step.");

    MarkedTokens input = encode(question, steps);
    Score score;
    scorer_.note_cut(input.places.back() + 1,
                     "for each later step, a stretch of the text before it", score);
    input.places.erase(input.places.begin(),
                       input.places.begin() + static_cast<std::ptrdiff_t>(group.scored_steps));
    auto states = scorer_.read_all({.tokens = std::move(input.ids),
                                    .positions = std::move(input.places),
                                    .caller = group.caller,
                                    .head = format_.head.for_request()});
    return deferred([this, score, states = std::move(states)]() mutable {
      score.steps = step_scores(states.get());
      return score;
    });
  }

 private:
  std::vector<std::string> steps_of(const std::string& response) const {
    if (separator_ || !format_.has_line_steps || trimmed(response).empty()) {
      return split_steps(response, separator_.value_or(std::string(blank_line)));
    }
    const std::vector<std::string_view> lines = split(response, '\n');
    return {lines.begin(), lines.end()};
  }

  MarkedTokens encode(const std::string& question, const std::vector<std::string>& steps) const {
    if (steps.size() > most_steps) {
      fail(ErrorCode::capacity,
           "The response has {} steps, and the limit is {}. Check the step separator.",
           steps.size(), most_steps);
    }
    MarkedTokens input = format_.input(question, steps);
    if (input.places.size() != steps.size() || input.places[0] < 0) {
      fail(ErrorCode::model,
           "The chat template drops or repeats steps. Give another with template=FILE.");
    }
    return input;
  }

  std::vector<double> step_scores(std::span<const float> states) const {
    const std::size_t width = format_.head.width(scorer_.model());
    std::vector<double> scores;
    for (; !states.empty(); states = states.subspan(width)) {
      const std::vector<double> logits = format_.head(states.first(width));
      scores.push_back(sigmoid(logits.size() == 1 ? logits[0] : logits[1] - logits[0]));
    }
    return scores;
  }

  Scorer scorer_;
  PrmFormat format_;
  std::optional<std::string> separator_;
};

}  // namespace

std::unique_ptr<Reward> make_prm_reward(Spec& spec, Models& models) {
  return std::make_unique<PrmReward>(spec, models);
}

}  // namespace rollmark
