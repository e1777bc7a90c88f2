#include "reward/reward_set.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "metrics/aggregate.h"
#include "reward/reward_kinds.h"
#include "rollout/names.h"

namespace rollmark {
namespace {

using Part = RewardSet::Part;

constexpr double largest_weight = 1e12;

std::optional<Calibrator> read_calibrator(Spec& spec, Models& models) {
  const auto path = spec.take("calibration");
  if (!path) return std::nullopt;
  const std::string text = models.file(*path);
  return at_place(*path, [&] { return calibrator_from_text(text); });
}

bool was_generated(const Trajectory& trajectory) {
  return trajectory.finish_reason != FinishReason::error;
}

PendingScore failing() {
  return deferred(
      [failure = std::current_exception()]() -> Score { std::rethrow_exception(failure); });
}

std::vector<PendingScore> start_part(const Part& part, const Group& group) {
  std::vector<const Trajectory*> responses;
  for (const Trajectory& trajectory : group.trajectories) {
    if (was_generated(trajectory)) responses.push_back(&trajectory);
  }
  std::vector<PendingScore> pending;
  const bool has_rivals = group.is_contest && responses.size() > 1;
  if (part.traits.rivals == Need::required ||
      (part.traits.rivals == Need::optional && has_rivals)) {
    try {
      return part.reward->start_contest(group, responses);
    } catch (...) {
      while (pending.size() < responses.size()) pending.push_back(failing());
      return pending;
    }
  }
  for (const Trajectory* response : responses) {
    try {
      pending.push_back(part.reward->start(group, *response));
    } catch (...) {
      pending.push_back(failing());
    }
  }
  return pending;
}

void calibrate(const Part& part, const Calibrator& calibrator, Score& score) {
  score.raw = score.value;
  if (calibrator.input == Calibrator::Input::steps && !score.steps.empty()) {
    for (double& step : score.steps) step = calibrator.of_score(step);
    score.value = aggregated(score.steps, part.aggregate);
  } else if (score.value && score.status == ScoreStatus::ok) {
    score.value = calibrator.of_score(*score.value);
  }
}

Score completed(const Part& part, Score score) {
  if (!score.steps.empty()) score.value = aggregated(score.steps, part.aggregate);
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if (!is_finite(score.value.value_or(0)) || !std::ranges::all_of(score.steps, is_finite)) {
    fail(ErrorCode::model,
         "The score is not a finite number. Check the model's weights, or try --dtype f32.");
  }
  if (part.calibrator) calibrate(part, *part.calibrator, score);
  return score;
}

Score named(const Part& part, Score score) {
  score.name = part.name;
  score.is_verdict = part.traits.is_verifier;
  return score;
}

void await_score(const Part& part, PendingScore& pending, std::vector<Score>& scores) {
  try {
    scores.push_back(named(part, completed(part, pending.get())));
  } catch (const OtherTask&) {
    return;
  } catch (const std::exception& error) {
    if (ends_the_job(error)) throw;
    scores.push_back(named(part, {.status = ScoreStatus::error, .reason = error.what()}));
  }
}

bool take_is_verifier(Spec& spec) {
  return spec.take_switch("verifier", reward_kind(spec.kind).role == RewardRole::verifies);
}

Part make_part(Spec& spec, const RunConfig& config, Models& models) {
  Part part{.kind = spec.kind,
            .model = spec.model,
            .identity = identity_of(spec, reward_kind(spec.kind).free_settings, config, models),
            .name = take_score_name(spec),
            .weight = spec.take_number("weight", 1, -largest_weight, largest_weight),
            .aggregate = config.aggregate,
            .calibrator = read_calibrator(spec, models),
            .reward = make_reward(spec, config, models),
            .traits = {}};
  part.traits = part.reward->traits();
  part.traits.is_verifier = take_is_verifier(spec);
  if (part.traits.gives_steps) {
    const auto name = spec.take_choice("aggregate", {"min", "last", "prod", "mean"});
    part.aggregate = from_name<Aggregate>(name.value_or("")).value_or(config.aggregate);
    part.identity.settings["aggregate"] = name_of(part.aggregate);
  }
  return part;
}

/// Its verifiers share its other settings, and each takes those that it knows.
void check_auto(const Spec& spec) {
  if (spec.model.empty() && !spec.settings().contains("name") &&
      !spec.settings().contains("calibration"))
    return;
  fail(ErrorCode::usage,
       "auto stands for several verifiers, so it takes no model, name or calibration.");
}

}  // namespace

RewardSet::RewardSet(const RunConfig& config, Models& models, std::string_view option)
    : coverage_(std::vector<std::string>()) {
  for (const std::string& text : config.rewards)
    at_place(reward_place(option, text), [&] { add(text, config, models); });
  coverage_ = Coverage(config.rewards);
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const Part& part = parts_[i];
    // Rows that a part skips need not have what it reads.
    const Need most = coverage_.is_selective(i) ? Need::optional : Need::required;
    needs_.prompt = std::max(needs_.prompt, std::min(part.traits.prompt, most));
    needs_.reference = std::max(needs_.reference, std::min(part.traits.reference, most));
    needs_.rivals = std::max(needs_.rivals, part.traits.rivals);
    needs_.waits |= part.traits.waits;
    needs_.gives_steps |= part.traits.gives_steps;
    needs_.reads_tokens |= part.traits.reads_tokens;
    needs_.reads_tools |= part.traits.reads_tools;
  }
}

void RewardSet::add(const std::string& text, const RunConfig& config, Models& models) {
  Spec spec(text);
  if (config.step_separator) spec.set_default("step_separator", *config.step_separator);
  if (spec.kind == "auto") check_auto(spec);
  const std::size_t first = parts_.size();
  for (const std::string& kind : kinds_in(spec, config.rewards)) {
    spec.kind = kind;
    parts_.push_back(make_part(spec, config, models));
  }
  spec.take("when");
  spec.refuse_unknown();
  for (Part& part : std::span(parts_).subspan(first)) {
    if (part.calibrator || !config.eval.save_calibration.empty()) part.identity.add_weights(models);
    if (part.calibrator) match_calibrator(*part.calibrator, part.identity, part.traits);
    if (std::ranges::count(parts_, part.name, &Part::name) > 1)
      fail(ErrorCode::usage, "two rewards are named \"{}\". Give one another with name=.",
           part.name);
  }
}

std::vector<bool> RewardSet::parts_for(const Group& group) const {
  return coverage_.parts_for(*group.columns, group.reference);
}

void RewardSet::prepare(const CoverageCheck& rows, const std::stop_token& stop) const {
  for (std::size_t i = 0; i < std::min(parts_.size(), rows.used_parts().size()); ++i) {
    if (rows.used_parts()[i]) parts_[i].reward->prepare(stop);
  }
}

RewardSet::Pending RewardSet::start(const Group& group) const {
  const std::vector<bool> scores_it = parts_for(group);
  Pending pending(parts_.size());
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    if (scores_it[i]) pending[i] = start_part(parts_[i], group);
  }
  return pending;
}

void RewardSet::finish(Pending pending, Group& group) const {
  std::size_t place = 0;
  for (Trajectory& trajectory : group.trajectories) {
    trajectory.scores.clear();
    trajectory.reward.reset();
    if (!was_generated(trajectory)) continue;
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      if (!pending[i].empty()) await_score(parts_[i], pending[i][place], trajectory.scores);
    }
    add_up(trajectory);
    ++place;
  }
}

void RewardSet::rescore(Group& group, const IsStale& is_stale) const {
  const std::vector<bool> scores_it = parts_for(group);
  Pending pending(parts_.size());
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    if (scores_it[i] && is_stale(parts_[i], group)) pending[i] = start_part(parts_[i], group);
  }
  std::size_t place = 0;
  for (Trajectory& trajectory : group.trajectories) {
    if (!was_generated(trajectory)) continue;
    const std::vector<Score> stored = std::exchange(trajectory.scores, {});
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const auto kept = std::ranges::find(stored, parts_[i].name, &Score::name);
      if (!pending[i].empty()) {
        await_score(parts_[i], pending[i][place], trajectory.scores);
      } else if (kept != stored.end()) {
        // A row of release 0.1 does not say which of its scores are verdicts.
        trajectory.scores.push_back(named(parts_[i], *kept));
      }
    }
    add_up(trajectory);
    ++place;
  }
}

std::vector<Score> RewardSet::errors(const Group& group, const std::string& reason) const {
  const std::vector<bool> scores_it = parts_for(group);
  const Score error{.status = ScoreStatus::error, .reason = reason};
  std::vector<Score> scores;
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    if (scores_it[i]) scores.push_back(named(parts_[i], error));
  }
  if (scores.empty() && !parts_.empty()) scores.push_back(named(parts_[0], error));
  return scores;
}

void RewardSet::add_up(Trajectory& trajectory) const {
  trajectory.reward.reset();
  if (parts_.empty()) return;
  if (trajectory.scores.empty()) {
    trajectory.scores.push_back(
        named(parts_[0], {.status = ScoreStatus::error, .reason = coverage_.explain_gap()}));
  }
  double sum = 0;
  for (const Score& score : trajectory.scores) {
    if (!score.value) return;
    sum += std::ranges::find(parts_, score.name, &Part::name)->weight * *score.value;
  }
  trajectory.reward = sum;
}

std::map<std::string, std::string> RewardSet::verifiers(const RunConfig& config) {
  std::map<std::string, std::string> kinds;
  for (const std::string& text : config.rewards) {
    Spec spec(text);
    for (const std::string& kind : kinds_in(spec, config.rewards)) {
      spec.kind = kind;
      if (take_is_verifier(spec)) kinds[take_score_name(spec)] = kind;
    }
  }
  return kinds;
}

std::vector<std::string> RewardSet::verifier_specs(const RunConfig& config) {
  std::vector<std::string> specs;
  for (const std::string& text : config.rewards) {
    if (Spec spec(text); take_is_verifier(spec)) specs.push_back(text);
  }
  return specs;
}

std::string shaping_part_of_reward(const std::string& text) {
  const Spec spec(text);
  return spec.without(reward_kind(spec.kind).free_settings);
}

void refuse_pairs(const RewardSet& rewards) {
  if (rewards.needs().rivals != Need::required) return;
  fail(ErrorCode::usage,
       "pairs=true compares the responses of a group, and here each stands alone. Remove it. With "
       "--out, score forms groups.");
}

std::string first_error(const Trajectory& trajectory) {
  return std::ranges::find(trajectory.scores, ScoreStatus::error, &Score::status)->reason;
}

}  // namespace rollmark
