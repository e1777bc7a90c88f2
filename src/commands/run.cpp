#include "commands/run.h"

#include <chrono>

#include "base/fail.h"
#include "base/ordered_work.h"
#include "base/strings.h"
#include "commands/fill_folder.h"
#include "io/columns.h"
#include "options/options.h"
#include "remote/capabilities.h"
#include "run_folder/summary_builder.h"

namespace rollmark {
namespace {

/// A run's problems, and what its rewards make of them.
class CheckedProblems {
 public:
  CheckedProblems(const RunConfig& config, RowLayout layout, const std::stop_token& stop)
      : coverage_(Coverage(with_auto_by_default(config).rewards)),
        problems_(
            config.data, layout, step_separator_of(config),
            [&](const Json& columns, const std::string& place) {
              coverage_.add(columns, reference_among(columns), place);
              has_sources_ = has_sources_ || !source_of(columns, config.data).empty();
            },
            stop) {
    const std::string& missing = problems_.missing_references();
    if (!missing.empty() && !config.data.reference_field.empty())
      throw Error(ErrorCode::input, missing);
    if (!has_sources_ && !config.data.source_field.empty()) {
      fail(ErrorCode::input, "No row has a column \"{}\". Name another with --source-field.",
           excerpt(config.data.source_field));
    }
    // Labels come from a reward, so it cannot be left out.
    if (layout.has_labels && config.rewards.empty() && !coverage_.covers_any() && !missing.empty())
      throw Error(ErrorCode::input, missing);
    if (coverage_.covers_any() || !config.rewards.empty()) coverage_.refuse_gaps();
  }

  const ProblemSet& problems() const { return problems_; }

  /// Where no reward is given: `auto`, if it covers the rows. If all are math, that is stored.
  RunConfig with_default_reward(RunConfig config, const ModelSource::Note& note) const {
    if (!config.rewards.empty()) return config;
    if (!coverage_.covers_any()) {
      note("No --reward given and no references: rollouts stay unscored.");
      return config;
    }
    config.rewards = {coverage_.uses_only_first_part() ? "math" : "auto"};
    note(fmt::format("No --reward given: using {}. For no reward, give --reward none.",
                     config.rewards[0]));
    return config;
  }

  /// Throws if the config's rewards cannot score these problems' rollouts.
  void check(const RunConfig& config, const RewardSet& rewards, const std::stop_token& stop) const {
    if (config.rewards.empty()) return;
    if (rewards.needs().reads_tools && !problems_.layout().has_tools)
      fail(ErrorCode::usage,
           "--reward env needs an environment or an agent. Give --env or --agent.");
    if (config.n == 1) refuse_pairs(rewards);
    if (rewards.needs().reference == Need::required && !problems_.missing_references().empty())
      throw Error(ErrorCode::input, problems_.missing_references());
    rewards.prepare(coverage_, stop);
  }

 private:
  CoverageCheck coverage_;
  bool has_sources_ = false;
  ProblemSet problems_;
};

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
        const GroupRecord record = record_of(row, group, problems.layout());
        builder.add(row.problem.id, *row.columns, group);
        cost.add(record.cost);
        output(record.lines.rollouts);
      };
    };
  };
  const auto threads = std::min(problems_in_flight(run.config, problems.layout()), problems.size());
  work_in_order(static_cast<int>(threads), next_problem, stop);
  cost.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return builder.summary(cost);
}

}  // namespace

Summary fill_folder(const RunConfig& given, Session::Purpose purpose, const RunObserver& observer,
                    const std::stop_token& stop, const RemoteWorkers* workers) {
  // A fault in the data is found before any model is downloaded.
  const RunConfig config = checked_for_server(with_env_by_default(given));
  const CheckedProblems checked(config, layout_of(config, purpose == Session::Purpose::label),
                                stop);
  const ProblemSet& problems = checked.problems();
  const RunConfig wanted = checked.with_default_reward(config, observer.on_note);
  Session session(wanted, purpose, observer.on_note, stop);
  checked.check(wanted, session.rewards(), stop);

  const std::shared_ptr<PolicyModel> policy = session.policy();
  const auto load = [&](const RunConfig& completed) {
    if (workers != nullptr) return;
    policy->load(completed);
    session.load_rewards();
  };
  const auto load_rewards = [&] { session.load_rewards(); };
  return fill_folder(wanted, {problems, session, *policy, load, workers, load_rewards}, observer,
                     stop);
}

Summary run_problems(const Session& session, const RunConfig& given, const RunListener& listener,
                     const std::stop_token& stop) {
  const std::shared_ptr<PolicyModel> policy = session.policy();
  const CheckedProblems checked(given, session.layout(), stop);
  const ProblemSet& problems = checked.problems();
  RunConfig config = checked.with_default_reward(given, session.note());
  checked.check(config, session.rewards(), stop);
  if (!config.out.empty()) {
    listener.on_start(policy->version());
    return fill_folder(config, {problems, session, *policy, [](const RunConfig&) {}},
                       {session.note(), [](const Progress&) {}}, stop);
  }
  policy->complete(config);
  const Manifest run = session.manifest_for(config);
  const GroupMaker maker(config, session.parts_for(config, *policy), run.started, session.note());
  listener.on_start(policy->version());
  return stream_groups(run, problems, maker, listener.on_rollouts, stop);
}

}  // namespace rollmark
