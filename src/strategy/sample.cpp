#include "strategy/sample.h"

#include <algorithm>

#include "core/fail.h"
#include "core/seeds.h"

namespace rollmark {
namespace {

/// Above the longest token of any vocabulary. It spares encoding a text that cannot fit.
constexpr std::size_t most_token_bytes = 256;

[[noreturn]] void refuse_long_prompt(std::size_t size, std::string_view unit, int max_context) {
  fail(ErrorCode::capacity,
       "The prompt has {} {}, which leaves no room in a context of {} tokens. Shorten it, or raise "
       "--max-context if the model allows.",
       size, unit, max_context);
}

std::vector<Token> encode_prompt(const Policy& policy, const Problem& problem) {
  std::size_t bytes = 0;
  for (const Message& message : problem.messages) bytes += message.content.size();
  if (bytes > most_token_bytes * policy.max_context) {
    refuse_long_prompt(bytes, "bytes", policy.max_context);
  }
  return policy.chat.encode_prompt(problem.messages);
}

std::vector<GenerateRequest> make_requests(const Policy& policy, const Problem& problem,
                                           const Sequence& prompt, std::span<const int> numbers) {
  if (std::cmp_greater_equal(prompt.size(), policy.max_context)) {
    refuse_long_prompt(prompt.size(), "tokens", policy.max_context);
  }
  GenerateRequest request{.prompt = prompt.ids(),
                          .sampling = policy.sampling,
                          .keep_cached = false,
                          .stop = policy.stop};
  const int room = policy.max_context - static_cast<int>(prompt.size());
  request.sampling.max_tokens = std::min(request.sampling.max_tokens, room);

  const std::uint64_t group_seed = problem_seed(policy.seed, problem.id);
  std::vector<GenerateRequest> requests;
  for (const int number : numbers) {
    request.seed = child_seed(group_seed, number);
    requests.push_back(request);
  }
  return requests;
}

void complete(const Policy& policy, Generation generation, Trajectory& trajectory) {
  std::span<const Token> text_ids = generation.segment.ids;
  // Not every vocabulary marks its end token as special.
  if (std::ranges::count(policy.engine.info().end_tokens, text_ids.back()) > 0) {
    text_ids = text_ids.first(text_ids.size() - 1);
  }
  trajectory.response = policy.chat.tokenizer().decode(text_ids);
  trajectory.messages.push_back({.role = "assistant", .content = trajectory.response});
  trajectory.sequence.append(std::move(generation.segment));
  trajectory.finish_reason = generation.finish_reason;
  trajectory.computed_tokens = generation.computed_tokens;
}

/// Runs `work`, and records in the trajectory why it failed, if it does.
template <typename Work>
void attempt(Trajectory& trajectory, const Work& work) {
  try {
    work();
  } catch (const std::exception& error) {
    if (is_cancellation(error)) throw;
    trajectory.finish_reason = FinishReason::error;
    trajectory.error = error.what();
  }
}

}  // namespace

std::vector<Trajectory> sample(const Policy& policy, const Problem& problem,
                               std::span<const int> numbers) {
  Trajectory root;
  root.messages = problem.messages;
  std::vector<std::future<Generation>> futures;
  attempt(root, [&] {
    root.sequence.append({.origin = Origin::prompt, .ids = encode_prompt(policy, problem)});
    futures = policy.engine.generate(make_requests(policy, problem, root.sequence, numbers));
  });

  std::vector<Trajectory> group(numbers.size(), root);
  for (std::size_t i = 0; i < group.size(); ++i) {
    group[i].sample = numbers[i];
    if (!root.failed()) attempt(group[i], [&] { complete(policy, futures[i].get(), group[i]); });
  }
  return group;
}

}  // namespace rollmark
