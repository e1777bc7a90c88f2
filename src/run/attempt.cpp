#include "run/attempt.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/workers.h"
#include "device/batch.h"
#include "io/tool_columns.h"
#include "metrics/advantages.h"
#include "rollmark/error.h"
#include "strategy/sample.h"

namespace rollmark {
namespace {

Problem with_system(Problem problem, const std::optional<std::string>& system) {
  if (system && problem.messages.front().role != "system") {
    problem.messages.insert(problem.messages.begin(), {.role = "system", .content = *system});
  }
  return problem;
}

std::int64_t sampled_tokens(const std::vector<Trajectory>& group) {
  std::int64_t count = 0;
  for (const Trajectory& trajectory : group) {
    if (trajectory.state == RolloutState::failed) continue;
    count += std::ranges::count(trajectory.sequence.loss_mask(), 1);
  }
  return count;
}

}  // namespace

Attempt::Attempt(const Parts& parts) : parts_(parts), spent_(parts.folder.read_spent()) {
  for (std::size_t index = 0; index < parts.problems.size(); ++index) {
    if (!parts.log.is_done(index)) pending_.push_back(index);
  }
  progress_.problems = std::ssize(parts.problems);
  progress_.done = progress_.problems - std::ssize(pending_);
}

void Attempt::run(Engine& engine, const ChatFormat& chat, const std::stop_token& stop) {
  std::stop_source abandon;
  const std::stop_callback forward(stop, [&abandon] { abandon.request_stop(); });
  Policy policy{.engine = engine,
                .chat = chat,
                .sampling = parts_.config.sampling,
                .seed = parts_.config.seed,
                .max_context = parts_.config.max_context.value_or(engine.info().max_context),
                .stop = abandon.get_token()};
  policy.sampling.best_logprobs = parts_.rewards.needs().reads_tokens;
  start_ = Clock::now();
  parts_.observer.on_progress(progress_);
  try {
    for_each_index(pending_.size(), problems_in_flight(), abandon,
                   [&](std::size_t place) { finish_problem(policy, pending_[place]); });
  } catch (const Error& error) {
    if (error.code() == ErrorCode::cancelled) save_spent();
    throw;
  }
  save_spent();
}

/// Enough to keep batches large while groups wait for their longest rollout. More would only
/// take memory, and lose more work to an interruption.
std::size_t Attempt::problems_in_flight() const {
  const int rollouts = std::max(parts_.config.engine.batch_tokens / 2, 32);
  const int most = parts_.tools ? std::max(most_tool_rollouts / parts_.config.n, 2) : 512;
  return std::clamp(divide_up(rollouts, parts_.config.n), 2, most);
}

void Attempt::finish_problem(const Policy& policy, std::size_t index) {
  const ProblemRow row = parts_.problems.at(index);
  std::unique_lock lock(mutex_);
  std::vector<Trajectory> group = parts_.log.read(index);
  lock.unlock();

  const std::int64_t sampled_before = sampled_tokens(group);
  // Rewards see the row as `score` would read it, without the policy's system message.
  Group scored{.problem = row.problem,
               .columns = row.columns,
               .trajectories = complete_group(policy, row, std::move(group)),
               .stop = policy.stop};
  score(scored);
  store(index, row, scored.trajectories, sampled_tokens(scored.trajectories) - sampled_before);
}

/// Keeps what an earlier attempt generated, and samples the rest.
std::vector<Trajectory> Attempt::complete_group(const Policy& policy, const ProblemRow& row,
                                                std::vector<Trajectory> group) const {
  std::vector<int> missing;
  for (int number = 0; number < parts_.config.n; ++number) {
    if (group.empty() || group[number].finish_reason == FinishReason::error)
      missing.push_back(number);
  }
  group.resize(parts_.config.n);
  const Problem problem = with_system(row.problem, parts_.config.system);
  std::vector<Trajectory> made = parts_.tools
                                     ? sample_with_tools(policy, *parts_.tools, problem,
                                                         tools_kwargs_of(*row.columns), missing)
                                     : sample(policy, problem, missing);
  for (Trajectory& trajectory : made) {
    const int number = trajectory.sample;
    group[number] = std::move(trajectory);
  }
  return group;
}

void Attempt::score(Group& scored) const {
  parts_.rewards.finish(parts_.rewards.start(scored), scored);
  std::vector<Trajectory>& group = scored.trajectories;
  std::vector<std::optional<double>> rewards(group.size());
  std::ranges::transform(group, rewards.begin(), &Trajectory::reward);
  const auto values = advantages(rewards, parts_.config.advantage, parts_.config.advantage_epsilon);
  for (std::size_t i = 0; i < group.size(); ++i) group[i].advantage = values[i];
}

void Attempt::store(std::size_t index, const ProblemRow& row, const std::vector<Trajectory>& group,
                    std::int64_t generated) {
  const std::lock_guard lock(mutex_);
  parts_.log.append(index, row, group);
  for (const Trajectory& trajectory : group) spent_.computed_tokens += trajectory.computed_tokens;
  if (Clock::now() - last_save_ > std::chrono::milliseconds(200)) save_spent();
  ++progress_.done;
  progress_.generated += generated;
  progress_.seconds = seconds();
  parts_.observer.on_progress(progress_);
}

void Attempt::save_spent() {
  parts_.folder.write_spent(
      {.computed_tokens = spent_.computed_tokens, .seconds = spent_.seconds + seconds()});
  last_save_ = Clock::now();
}

double Attempt::seconds() const {
  return std::chrono::duration<double>(Clock::now() - start_).count();
}

}  // namespace rollmark
