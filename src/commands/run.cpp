#include "commands/run.h"

#include <chrono>

#include "base/ordered_work.h"
#include "commands/fill_folder.h"
#include "options/options.h"
#include "remote/capabilities.h"
#include "run_folder/summary_builder.h"

namespace rollmark {
namespace {

/// Where no reward is given: `math` if the problems have references.
RunConfig with_default_reward(RunConfig config, const ProblemSet& problems,
                              const ModelSource::Note& note) {
  const std::string& missing = problems.missing_references();
  if (!missing.empty() && !config.data.reference_field.empty())
    throw Error(ErrorCode::input, missing);
  if (!config.rewards.empty()) return config;
  if (missing.empty()) config.rewards = {"math"};
  note(missing.empty() ? "No --reward given: using math. For no reward, give --reward none."
                       : "No --reward given and no references: rollouts stay unscored.");
  return config;
}

/// Throws if the config's rewards cannot score these problems' rollouts.
void check_rewards(const RunConfig& config, const RewardSet& rewards, const ProblemSet& problems) {
  if (config.rewards.empty()) return;
  if (config.n == 1) refuse_pairs(rewards);
  if (rewards.needs().reference == Need::required && !problems.missing_references().empty())
    throw Error(ErrorCode::input, problems.missing_references());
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
        const GroupRecord record = record_of(row, group, problems.layout());
        builder.add(row.problem.id, group);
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
  const RunConfig config = checked_for_server(given);
  const ProblemSet problems(config.data, layout_of(config, purpose == Session::Purpose::label),
                            step_separator_of(config), stop);
  const RunConfig wanted = with_default_reward(config, problems, observer.on_note);
  Session session(wanted, purpose, observer.on_note, stop);
  check_rewards(wanted, session.rewards(), problems);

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
  const ProblemSet problems(given.data, session.layout(), step_separator_of(given), stop);
  RunConfig config = with_default_reward(given, problems, session.note());
  check_rewards(config, session.rewards(), problems);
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
