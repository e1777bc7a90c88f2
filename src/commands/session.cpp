#include "commands/session.h"

#include <chrono>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/ordered_work.h"
#include "base/strings.h"
#include "commands/run.h"
#include "commands/score.h"
#include "options/options.h"
#include "options/validation.h"
#include "remote/capabilities.h"
#include "run_folder/summary_builder.h"
#include "session/fingerprints.h"

namespace rollmark {
namespace {

RunConfig checked(RunConfig config, bool writes) {
  validate(config);
  if (!writes) {
    // One config may serve both sampling and scoring.
    config.tools = {};
    config.search = {};
    config.server = {};
  }
  if (config.engine.model.empty() && (!config.server.urls.empty() || !config.search.guide.empty()))
    fail(ErrorCode::usage, "--model is missing, and --server and --guide need one.");
  return checked_for_server(std::move(config));
}

RunConfig with_math_by_default(RunConfig config) {
  if (config.rewards.empty()) config.rewards = {"math"};
  return config;
}

bool may_change(const Option& option) {
  if (option.key == "max_context") return false;
  return option.group == "Data" || option.group == "Sampling" ||
         option.key.starts_with("chat_template") || option.key.starts_with("advantage");
}

Summary stream_groups(const Manifest& run, const ProblemSet& problems, const GroupMaker& maker,
                      const Runner::Output& output, const std::stop_token& stop) {
  const auto start = std::chrono::steady_clock::now();
  SummaryBuilder builder(run);
  RunCost cost;
  std::size_t next = 0;
  const auto next_problem = [&]() -> Work {
    if (next == problems.size()) return nullptr;
    return [&, index = next++](const std::stop_token& abandon) -> Delivery {
      const ProblemRow row = problems.at(index);
      return [&, row, group = maker.make(run.config, row, {}, abandon)] {
        const GroupRecord record = record_of(row, group, problems.kind());
        builder.add(row.problem.id, group);
        cost.add(record.cost);
        output(record.lines.rollouts);
      };
    };
  };
  const auto threads = std::min(problems_in_flight(run.config, problems.kind()), problems.size());
  work_in_order(static_cast<int>(threads), next_problem, stop);
  cost.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return builder.summary(cost);
}

}  // namespace

Session::Session(const RunConfig& config, bool writes, const ModelSource::Note& note,
                 const std::stop_token& stop)
    : config_(checked(config, writes)),
      observer_{.on_note = note, .on_progress = [](const Progress&) {}},
      resources_(with_math_by_default(config_), note, stop) {
  if (writes && !config_.engine.model.empty()) {
    check_tool_rewards(config_, resources_.rewards, resources_.toolbox);
    policy_ = find_policy(config_, kind_of(config_), resources_.models, note, stop);
    policy_->complete(config_);
    policy_->load(config_);
  }
  resources_.models.load();
}

RunConfig Session::with_options(const Json& options) const {
  RunConfig config = config_from_json(options, config_);
  for (const auto& [key, value] : options.items()) {
    if (!may_change(nearest_option(key)))
      fail(ErrorCode::usage, "{} cannot change from call to call. Give it to the Runner.", key);
  }
  validate(config);
  return checked_for_server(std::move(config));
}

std::shared_ptr<PolicyModel> Session::policy() const {
  const std::lock_guard lock(mutex_);
  if (!policy_) fail(ErrorCode::usage, "--model is missing. Give a hub name or a folder.");
  return policy_;
}

Summary Session::run(const RunConfig& given, const Listener& listener,
                     const std::stop_token& stop) const {
  const std::shared_ptr<PolicyModel> model = policy();
  const RunKind kind = kind_of(given);
  const ProblemSet problems(given.data, kind, step_separator_of(given), stop);
  RunConfig config = with_default_reward(given, problems, observer_);
  check_rewards(config, resources_.rewards, problems, resources_.toolbox);
  if (!config.out.empty()) {
    listener.on_start(model->version());
    return fill_folder(config, {problems, resources_, *model, [](const RunConfig&) {}}, observer_,
                       stop);
  }
  model->complete(config);
  const Manifest run = make_manifest(config, kind, resources_);
  const GroupMaker maker(config, resources_.parts_for(config, kind, *model), run.started,
                         observer_);
  listener.on_start(model->version());
  return stream_groups(run, problems, maker, listener.on_rollouts, stop);
}

ScoreSummary Session::score(const RunConfig& config, const Runner::Output& output,
                            const std::stop_token& stop) const {
  return score_rows(with_some_reward(config), resources_.rewards, output, stop);
}

std::string Session::answer(std::string_view task, const RunConfig& config,
                            const std::stop_token& stop) const {
  const auto make = [&](const RunFacts& run, const ProblemRow& row) {
    check_same_files(run, stop);
    RunConfig own = run.is_scored ? with_math_by_default(config) : config;
    own.max_context = run.max_context;
    const RunKind kind = kind_of(own);
    const std::shared_ptr<PolicyModel> model = policy();
    const GroupMaker maker(own, resources_.parts_for(own, kind, *model), run.started,
                           {.on_note = [](const std::string&) {}});
    return record_of(row, maker.make(own, row, {}, stop), kind);
  };
  const auto score = [&](std::span<const RawRow> batch) {
    return BatchScorer(config.data, resources_.rewards).score(batch, stop);
  };
  return answer_task(task, {make, score});
}

void Session::check_same_files(const RunFacts& run, const std::stop_token& stop) const {
  const std::lock_guard lock(hashing_);
  if (fingerprints_.empty()) {
    fingerprints_ = fingerprints_of(make_manifest(config_, kind_of(config_), resources_),
                                    policy()->files(), resources_, stop);
  }
  for (const auto& [key, print] : fingerprints_) {
    if (run.fingerprints.at(key) == print) continue;
    fail(ErrorCode::model,
         "A worker's files of the {} differ from those of the run. Give every machine the same.",
         replaced(key, "_", " "));
  }
}

int Session::update_weights(const WeightUpdate& update, const std::stop_token& stop) {
  const std::lock_guard turn(updating_);
  std::shared_ptr<PolicyModel> next = policy()->with_weights(update, stop);
  const std::lock_guard lock(mutex_);
  policy_.swap(next);
  return policy_->version();
}

int Session::policy_version() const {
  const std::lock_guard lock(mutex_);
  return policy_ ? policy_->version() : 0;
}

}  // namespace rollmark
