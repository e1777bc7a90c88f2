#include "strategy/sample.h"

#include "base/seeds.h"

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

void complete(ChatReply reply, Trajectory& trajectory) {
  trajectory.response = std::move(reply.text);
  trajectory.messages.push_back({.role = "assistant",
                                 .content = trajectory.response,
                                 .other_fields = std::move(reply.other_fields)});
  trajectory.finish_reason = reply.is_cut ? FinishReason::length : FinishReason::stop;
  trajectory.text_only = reply.usage;
  trajectory.computed_tokens = reply.usage.prompt_tokens + reply.usage.completion_tokens;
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

std::vector<Trajectory> sample_texts(const TextPolicy& policy, const Problem& problem,
                                     std::span<const int> numbers) {
  std::vector<Trajectory> group(numbers.size());
  std::vector<std::future<ChatReply>> replies;
  for (std::size_t i = 0; i < group.size(); ++i) {
    group[i].sample = numbers[i];
    group[i].messages = problem.messages;
    group[i].text_only.emplace();
    move_to(RolloutState::running, group[i]);
    replies.push_back(policy.chat.ask({.messages = problem.messages,
                                       .temperature = policy.sampling.temperature,
                                       .max_tokens = policy.sampling.max_tokens,
                                       .stop = policy.stop,
                                       .top_p = policy.sampling.top_p,
                                       .seed = server_seed(policy.group, numbers[i]),
                                       .stop_texts = policy.sampling.stop,
                                       .group = policy.group}));
  }
  for (std::size_t i = 0; i < group.size(); ++i)
    attempt(group[i], [&] { complete(replies[i].get(), group[i]); });
  return group;
}

}  // namespace rollmark
