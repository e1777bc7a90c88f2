#include "commands/run.h"

#include "base/ordered_work.h"
#include "commands/checked_problems.h"
#include "commands/dry_run.h"
#include "commands/fill_folder.h"
#include "commands/progress_meter.h"
#include "options/options.h"
#include "remote/capabilities.h"
#include "run_folder/summary_builder.h"

namespace rollmark {
namespace {

Summary stream_groups(RunConfig config, const FolderJob& job, const RunObserver& observer,
                      const Runner::Output& output, const std::stop_token& stop) {
  const ProblemSet& problems = job.problems;
  job.policy.complete(config);
  const Manifest run = job.session.manifest_for(config);
  const GroupMaker maker(config, job.session.parts_for(config, job.policy), run.started,
                         observer.on_note);
  job.load(config);
  ProgressMeter meter(observer,
                      {std::ssize(problems), 0, std::int64_t{config.n} * config.sampling.max_tokens,
                       [&maker] { return maker.sampled_tokens(); }});
  SummaryBuilder builder(run);
  RunCost cost;
  std::size_t next = 0;
  const auto next_problem = [&]() -> Work {
    if (next == problems.size()) return nullptr;
    return [&, index = next++](const std::stop_token& abandon) -> Delivery {
      const ProblemRow row = maker.with_prompt_text(problems.at(index));
      return [&, row, group = maker.make(run.config, row, {}, abandon)] {
        const GroupRecord record = record_of(row, group, problems.layout());
        builder.add(row.problem.id, *row.columns, group);
        cost.add(record.cost);
        output(record.lines.rollouts);
        meter.add(record);
      };
    };
  };
  const auto threads = std::min(problems_in_flight(run.config, problems.layout()), problems.size());
  work_in_order(static_cast<int>(threads), next_problem, stop);
  cost.seconds = meter.seconds();
  return builder.summary(cost);
}

/// Checks the data, opens a session, and gives `work` the config and the job.
auto with_job(const RunConfig& given, Session::Purpose purpose, const RunObserver& observer,
              const RemoteWorkers* workers, const std::stop_token& stop, const auto& work) {
  // A fault in the data is found before any model is downloaded.
  const RunConfig config = checked_for_server(with_env_by_default(given));
  const CheckedProblems checked(config, layout_of(config, purpose == Session::Purpose::label),
                                stop);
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
  return work(wanted, FolderJob{checked.problems(), session, *policy, load, workers, load_rewards});
}

}  // namespace

Summary fill_folder(const RunConfig& given, Session::Purpose purpose, const RunObserver& observer,
                    const std::stop_token& stop, const RemoteWorkers* workers) {
  return with_job(given, purpose, observer, workers, stop, [&](auto& config, const auto& job) {
    if (!config.dry_run) return fill_folder(config, job, observer, stop);
    observer.on_note(describe_run(config, job, stop));
    return Summary();
  });
}

Summary stream_run(const RunConfig& given, const RunObserver& observer,
                   const Runner::Output& output, const std::stop_token& stop) {
  return with_job(given, Session::Purpose::run, observer, nullptr, stop,
                  [&](auto& config, const auto& job) {
                    return stream_groups(config, job, observer, output, stop);
                  });
}

std::string describe_run(const RunConfig& given, const RunObserver& observer,
                         const std::stop_token& stop) {
  return with_job(given, Session::Purpose::run, observer, nullptr, stop,
                  [&](auto& config, const auto& job) { return describe_run(config, job, stop); });
}

Summary run_problems(const Session& session, const RunConfig& given, const RunListener& listener,
                     const std::stop_token& stop) {
  const std::shared_ptr<PolicyModel> policy = session.policy();
  const CheckedProblems checked(given, session.layout(), stop);
  const RunConfig config = checked.with_default_reward(given, session.note());
  checked.check(config, session.rewards(), stop);
  const auto announce = [&] { listener.on_start(policy->version()); };
  FolderJob job{checked.problems(), session, *policy, [](const RunConfig&) {}};
  const RunObserver observer{session.note(), [](const Progress&) {}};
  if (config.dry_run) {
    observer.on_note(describe_run(config, job, stop));
    announce();
    return {};
  }
  if (!config.out.empty()) {
    announce();
    return fill_folder(config, job, observer, stop);
  }
  job.load = [&announce](const RunConfig&) { announce(); };
  return stream_groups(config, job, observer, listener.on_rollouts, stop);
}

}  // namespace rollmark
