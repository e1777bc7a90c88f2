#include "strategy/sample.h"

namespace rollmark {
namespace {

void complete(const Policy& policy, Generation generation, Trajectory& trajectory) {
  trajectory.response = response_text(policy, generation.segment.ids);
  trajectory.messages.push_back({.role = "assistant", .content = trajectory.response});
  trajectory.sequence.append(std::move(generation.segment));
  trajectory.finish_reason = generation.finish_reason;
  trajectory.computed_tokens = generation.computed_tokens;
  move_to(RolloutState::completed, trajectory);
}

}  // namespace

std::vector<Trajectory> sample(const Policy& policy, const Problem& problem,
                               std::span<const int> numbers) {
  const Trajectory root = root_of(policy, problem);
  std::vector<Trajectory> group(numbers.size(), root);
  for (std::size_t i = 0; i < group.size(); ++i) group[i].sample = numbers[i];
  if (root.failed()) return group;

  std::vector<GenerateRequest> requests;
  for (Trajectory& trajectory : group) {
    requests.push_back(next_request(policy, problem, trajectory));
    move_to(RolloutState::running, trajectory);
  }
  auto futures = policy.engine.generate(std::move(requests));
  for (std::size_t i = 0; i < group.size(); ++i)
    attempt(group[i], [&] { complete(policy, futures[i].get(), group[i]); });
  return group;
}

}  // namespace rollmark
