#include "rollmark/runner.h"

#include <mutex>

#include "base/fail.h"
#include "base/file.h"
#include "commands/audit.h"
#include "commands/compare.h"
#include "commands/data_source.h"
#include "commands/eval.h"
#include "commands/fit.h"
#include "commands/merge.h"
#include "commands/run.h"
#include "commands/score.h"
#include "commands/score_folder.h"
#include "export/export.h"
#include "options/options.h"

namespace rollmark {
namespace {

void require_model(const RunConfig& config) {
  if (config.engine.model.empty())
    fail(ErrorCode::usage, "--model is missing. Give a hub name or a folder.");
}

void require_out(const RunConfig& config) {
  if (config.out.empty())
    fail(ErrorCode::usage, "--out is missing. Give a folder for the results.");
  refuse_dash(config.out, "a folder");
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
  if (config_.data.paths.empty() && !config_.data.rows && config_.data.prompts.empty())
    fail(ErrorCode::usage, "DATA is missing. Give a file, a glob or -.");
  if (config_.data.rows && config_.data.rows->empty())
    fail(ErrorCode::input, "There are no rows. Give at least one.");
  validate(config_);
  // Notes about servers come from threads of their own.
  const auto turn = std::make_shared<std::mutex>();
  observer_.on_note = taking_turns(std::move(observer_.on_note), turn);
  observer_.on_progress = taking_turns(std::move(observer_.on_progress), turn);
}

template <typename Work>
auto Runner::with_data(const std::stop_token& stop, const Work& work) const {
  return with_one_error_type(
      [&] { return work(with_data_at_hand(config_, observer_.on_note, stop)); });
}

Summary Runner::run(std::stop_token stop) const {
  require_model(config_);
  require_out(config_);
  return with_data(stop, [&](const RunConfig& config) {
    return fill_folder(config, Session::Purpose::run, observer_, stop);
  });
}

Summary Runner::stream(const Output& output, std::stop_token stop) const {
  require_model(config_);
  return with_data(
      stop, [&](const RunConfig& config) { return stream_run(config, observer_, output, stop); });
}

std::string Runner::describe(std::stop_token stop) const {
  require_model(config_);
  return with_data(stop,
                   [&](const RunConfig& config) { return describe_run(config, observer_, stop); });
}

Summary Runner::label(std::stop_token stop) const {
  require_model(config_);
  require_out(config_);
  return with_data(stop, [&](RunConfig config) {
    // One config file may serve both commands.
    config.search = {.step_tokens = config.search.step_tokens};
    config.prefill.clear();
    if (config.tools.specs.empty() && config.tools.own.empty()) config.tools = {};
    return fill_folder(with_some_reward(config), Session::Purpose::label, observer_, stop);
  });
}

FitSummary Runner::fit(std::stop_token stop) const {
  require_model(config_);
  require_out(config_);
  return with_data(stop,
                   [&](const RunConfig& config) { return fit_head(config, observer_, stop); });
}

ScoreSummary Runner::score(const Output& output, std::stop_token stop) const {
  return with_data(stop, [&](const RunConfig& config) {
    return score_rows(with_some_reward(config), observer_, output, stop);
  });
}

Summary Runner::score_into_folder(std::stop_token stop) const {
  require_out(config_);
  return with_data(stop, [&](const RunConfig& config) {
    return rollmark::score_into_folder(with_some_reward(config), observer_, stop);
  });
}

EvalSummary Runner::evaluate(std::stop_token stop) const {
  if (config_.rewards.empty())
    fail(ErrorCode::usage, "--reward is missing. Name the reward to measure, such as auto.");
  return with_data(stop, [&](const RunConfig& config) {
    return evaluate_rewards(with_some_reward(config), observer_, stop);
  });
}

AuditSummary Runner::audit(std::stop_token stop) const {
  return with_data(stop, [&](const RunConfig& config) {
    return audit_rewards(with_some_reward(config), observer_, stop);
  });
}

ExportSummary Runner::export_rollouts(std::stop_token stop) const {
  return with_data(stop, [&](const RunConfig& config) { return write_export(config, stop); });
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
