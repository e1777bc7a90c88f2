#include "strategy/tool_loop.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/workers.h"
#include "environment/tools/tool_session.h"
#include "rollout/messages.h"

namespace rollmark {
namespace {

/// The strictest templates want nine letters or digits.
bool is_usable_id(const std::string& id) {
  const auto is_plain = [](unsigned char byte) { return byte < 128 && std::isalnum(byte) != 0; };
  return id.size() == 9 && id != ToolTemplate::mark && std::ranges::all_of(id, is_plain);
}

class Conversation {
 public:
  Conversation(const Policy& policy, const ToolSetup& tools, const Problem& problem,
               Trajectory& trajectory)
      : policy_(policy),
        tools_(tools),
        problem_(problem),
        trajectory_(trajectory),
        use_(trajectory.tool_use.value()),
        session_(tools.toolbox, policy.stop) {}

  void run(const Json& kwargs) {
    session_.create(problem_.id, trajectory_.sample, kwargs);
    trajectory_.finish_reason = converse();
    use_.rewards = session_.rewards();
    session_.release();
    move_to(RolloutState::completed, trajectory_);
  }

 private:
  FinishReason converse() {
    while (true) {
      move_to(RolloutState::running, trajectory_);
      const Generation turn = generate();
      std::vector<ToolCall> calls = add_turn(turn);
      if (calls.empty()) return turn.finish_reason;
      if (use_.turns == tools_.max_turns) return FinishReason::tool_calls;
      if (room() == 0) return FinishReason::length;

      move_to(RolloutState::calling_tools, trajectory_);
      add_results(std::move(calls), turn.segment.ids);
      if (room() == 0) return FinishReason::length;
    }
  }

  int room() const { return room_left(policy_, trajectory_.sequence); }

  /// The history stays cached until the next turn has taken it over, or the rollout ends.
  Generation generate() {
    std::stop_source lease;
    GenerateRequest request = next_request(policy_, problem_, trajectory_, use_.turns);
    request.keep_until = lease.get_token();
    Generation turn = policy_.engine.generate({std::move(request)})[0].get();
    lease_ = std::move(lease);
    return turn;
  }

  std::vector<ToolCall> add_turn(const Generation& turn) {
    const std::vector<Token>& ids = turn.segment.ids;
    ParsedTurn parsed = tools_.format.parse(trajectory_.sequence.segments().back()->ids, ids,
                                            turn.finish_reason == FinishReason::length);
    std::size_t number = use_.calls.size();
    for (ToolCall& call : parsed.calls) {
      ++number;
      if (!is_usable_id(call.id)) call.id = fmt::format("call{:05}", number);
    }
    trajectory_.messages.push_back(tools_.format.message(parsed, ids));
    trajectory_.response = std::move(parsed.answer);
    trajectory_.sequence.append(turn.segment);
    trajectory_.computed_tokens += turn.computed_tokens;
    ++use_.turns;
    return std::move(parsed.calls);
  }

  void add_results(std::vector<ToolCall> calls, std::span<const Token> turn) {
    const std::vector<Answer> answers = session_.answer(calls);
    Exchange& exchange = exchanges_.emplace_back(Exchange{std::move(calls), {}});
    for (std::size_t i = 0; i < answers.size(); ++i) {
      const ToolCall& call = exchange.calls[i];
      const ToolResult& result = answers[i].result;
      exchange.results.push_back(result.text);
      trajectory_.messages.push_back(
          message_from_json(result_to_json(call.id, call.name, result.text)));
      use_.calls.push_back({.turn = use_.turns - 1,
                            .name = call.name,
                            .status = result.status,
                            .reward = result.reward,
                            .truncated = answers[i].truncated});
    }
    trajectory_.sequence.append(
        {.origin = Origin::tool,
         .ids = tools_.format.results_after(turn, problem_.messages, exchanges_, room())});
  }

  const Policy& policy_;
  const ToolSetup& tools_;
  const Problem& problem_;
  Trajectory& trajectory_;
  ToolUse& use_;
  ToolSession session_;
  std::vector<Exchange> exchanges_;
  std::stop_source lease_;
};

}  // namespace

std::vector<Trajectory> sample_with_tools(const Policy& policy, const ToolSetup& tools,
                                          const Problem& problem, const Json& kwargs,
                                          std::span<const int> numbers) {
  Trajectory root = root_of(policy, problem);
  root.tool_use.emplace();
  std::vector<Trajectory> group(numbers.size(), root);
  for (std::size_t i = 0; i < group.size(); ++i) group[i].sample = numbers[i];
  if (root.failed()) return group;

  InnerStop abandon(policy.stop);
  for_each_index(group.size(), most_tool_rollouts / 2, abandon, [&](std::size_t i) {
    attempt(group[i], [&] { Conversation(policy, tools, problem, group[i]).run(kwargs); });
  });
  return group;
}

}  // namespace rollmark
