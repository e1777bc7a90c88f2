#include "run/attempt.h"

#include <algorithm>

#include "core/workers.h"
#include "device/batch.h"
#include "metrics/advantages.h"
#include "rollmark/error.h"

namespace rollmark {
namespace {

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
  policy.sampling.best_logprobs =
      parts_.rewards.needs().reads_tokens || parts_.guide.needs().reads_tokens;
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
  const int most =
      parts_.problems.has_tools() ? std::max(most_tool_rollouts / parts_.config.n, 2) : 512;
  return std::clamp(divide_up(rollouts, parts_.config.n), 2, most);
}

void Attempt::finish_problem(const Policy& policy, std::size_t index) {
  const ProblemRow row = parts_.problems.at(index);
  std::unique_lock lock(mutex_);
  SteppedGroup earlier = parts_.log.read(index);
  lock.unlock();

  const std::int64_t sampled_before = sampled_tokens(earlier.trajectories);
  SteppedGroup group = parts_.maker.make(policy, row, std::move(earlier));
  // Rewards see the row as `score` would read it, without the policy's system message.
  Group scored{.problem = row.problem,
               .columns = row.columns,
               .trajectories = std::move(group.trajectories),
               .caller = {.stop = policy.stop}};
  score(scored);
  group.trajectories = std::move(scored.trajectories);
  const std::int64_t added = sampled_tokens(group.trajectories) - sampled_before;
  store(index, row, group, group.marks.empty() ? added : group.policy.generated);
}

void Attempt::score(Group& scored) const {
  parts_.rewards.finish(parts_.rewards.start(scored), scored);
  std::vector<Trajectory>& group = scored.trajectories;
  std::vector<std::optional<double>> rewards(group.size());
  std::ranges::transform(group, rewards.begin(), &Trajectory::reward);
  const auto values = advantages(rewards, parts_.config.advantage, parts_.config.advantage_epsilon);
  for (std::size_t i = 0; i < group.size(); ++i) group[i].advantage = values[i];
}

void Attempt::store(std::size_t index, const ProblemRow& row, const SteppedGroup& group,
                    std::int64_t generated) {
  const std::lock_guard lock(mutex_);
  parts_.log.append(index, row, group);
  spent_.computed_tokens += group.policy.computed;
  for (const Trajectory& trajectory : group.trajectories) {
    if (group.marks.empty()) spent_.computed_tokens += trajectory.computed_tokens;
  }
  spent_.guide_tokens += group.guide.computed;
  spent_.guide_seconds += group.guide.seconds;
  if (Clock::now() - last_save_ > std::chrono::milliseconds(200)) save_spent();
  ++progress_.done;
  progress_.generated += generated;
  progress_.seconds = seconds();
  parts_.observer.on_progress(progress_);
}

void Attempt::save_spent() {
  Spent spent = spent_;
  spent.seconds += seconds();
  parts_.folder.write_spent(spent);
  last_save_ = Clock::now();
}

double Attempt::seconds() const {
  return std::chrono::duration<double>(Clock::now() - start_).count();
}

}  // namespace rollmark
