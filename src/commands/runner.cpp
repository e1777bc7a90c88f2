#include "rollmark/runner.h"

#include <mutex>

#include "base/fail.h"
#include "commands/compare.h"
#include "commands/eval.h"
#include "commands/fit.h"
#include "commands/merge.h"
#include "commands/run.h"
#include "commands/score.h"
#include "export/export.h"
#include "options/options.h"

namespace rollmark {
namespace {

void require_model_and_out(const RunConfig& config) {
  if (config.engine.model.empty())
    fail(ErrorCode::usage, "--model is missing. Give a hub name or a folder.");
  if (config.out.empty())
    fail(ErrorCode::usage, "--out is missing. Give a folder for the results.");
}

template <typename Event>
std::function<void(Event)> taking_turns(std::function<void(Event)> callback,
                                        const std::shared_ptr<std::mutex>& turn) {
  return [callback = std::move(callback), turn](Event event) {
    const std::lock_guard lock(*turn);
    if (callback) callback(event);
  };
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
  if (config_.data.paths.empty() && !config_.data.rows)
    fail(ErrorCode::usage, "DATA is missing. Give a file, a glob or -.");
  if (config_.data.rows && config_.data.rows->empty())
    fail(ErrorCode::input, "There are no rows. Give at least one.");
  validate(config_);
  // Notes about servers come from threads of their own.
  const auto turn = std::make_shared<std::mutex>();
  observer_.on_note = taking_turns(std::move(observer_.on_note), turn);
  observer_.on_progress = taking_turns(std::move(observer_.on_progress), turn);
}

Summary Runner::run(std::stop_token stop) const {
  require_model_and_out(config_);
  return with_one_error_type(
      [&] { return fill_folder(config_, Session::Purpose::run, observer_, stop); });
}

Summary Runner::label(std::stop_token stop) const {
  require_model_and_out(config_);
  // One config file may serve both commands.
  RunConfig config = with_some_reward(config_);
  config.search = {.step_tokens = config_.search.step_tokens};
  if (config.tools.specs.empty() && config.tools.own.empty()) config.tools = {};
  return with_one_error_type(
      [&] { return fill_folder(config, Session::Purpose::label, observer_, stop); });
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
    fail(ErrorCode::usage, "--reward is missing. Name the reward to measure, such as auto.");
  return with_one_error_type(
      [&] { return evaluate_rewards(with_some_reward(config_), observer_, stop); });
}

ExportSummary Runner::export_rollouts(std::stop_token stop) const {
  return with_one_error_type([&] { return write_export(config_, stop); });
}

CompareSummary compare(const std::string& a, const std::string& b, bool by_id,
                       std::stop_token stop) {
  return with_one_error_type([&] { return compare_runs(a, b, by_id, stop); });
}

Summary merge(const std::vector<std::string>& folders, const std::string& out,
              std::stop_token stop) {
  const auto ignore = [](const std::string&) {};
  return with_one_error_type([&] { return merge_shards(folders, out, ignore, stop); });
}

}  // namespace rollmark
