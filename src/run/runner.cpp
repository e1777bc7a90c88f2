#include "rollmark/runner.h"

#include <algorithm>

#include "core/fail.h"
#include "run/evaluation.h"
#include "run/fitting.h"
#include "run/options.h"
#include "run/rolling.h"
#include "run/scoring.h"

namespace rollmark {
namespace {

RunConfig with_some_reward(RunConfig config) {
  if (config.rewards.empty()) config.rewards = {"math"};
  if (std::ranges::count(config.rewards, "none") == std::ssize(config.rewards)) {
    fail(ErrorCode::usage, "There is nothing to score with. Give a --reward other than none.");
  }
  return config;
}

void require_model_and_out(const RunConfig& config) {
  if (config.engine.model.empty())
    fail(ErrorCode::usage, "--model is missing. Give a hub name or a folder.");
  if (config.out.empty())
    fail(ErrorCode::usage, "--out is missing. Give a folder for the results.");
}

auto with_one_error_type(const auto& work) {
  try {
    return work();
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    throw Error(ErrorCode::system, error.what());
  }
}

}  // namespace

Runner::Runner(RunConfig config, RunObserver observer)
    : config_(std::move(config)), observer_(std::move(observer)) {
  validate(config_);
  if (!observer_.on_note) observer_.on_note = [](const std::string&) {};
  if (!observer_.on_progress) observer_.on_progress = [](const Progress&) {};
}

Summary Runner::run(std::stop_token stop) const {
  require_model_and_out(config_);
  RunKind kind = config_.search.guide.empty() ? RunKind::plain : RunKind::guided;
  if (!config_.tools.specs.empty() || !config_.tools.own.empty()) kind = RunKind::tools;
  return with_one_error_type([&] { return fill_folder(config_, kind, observer_, stop); });
}

Summary Runner::label(std::stop_token stop) const {
  require_model_and_out(config_);
  // One config file may serve both commands.
  RunConfig config = with_some_reward(config_);
  config.tools = {};
  config.search = {.step_tokens = config_.search.step_tokens};
  return with_one_error_type([&] { return fill_folder(config, RunKind::labels, observer_, stop); });
}

FitSummary Runner::fit(std::stop_token stop) const {
  require_model_and_out(config_);
  return with_one_error_type([&] { return fit_head(config_, observer_, stop); });
}

ScoreSummary Runner::score(const Output& output, std::stop_token stop) const {
  return with_one_error_type(
      [&] { return score_rows(with_some_reward(config_), observer_, output, stop); });
}

EvalSummary Runner::evaluate(std::stop_token stop) const {
  if (config_.rewards.empty())
    fail(ErrorCode::usage, "--reward is missing. Name the reward to measure.");
  return with_one_error_type(
      [&] { return evaluate_rewards(with_some_reward(config_), observer_, stop); });
}

const char* version() { return ROLLMARK_VERSION; }

}  // namespace rollmark
