#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <nlohmann/json.hpp>
#include <numeric>
#include <thread>

#include "rollout/conversation_state.h"
#include "strategy/sample.h"
#include "support/one_task.h"
#include "support/scripted.h"
#include "support/support.h"

namespace rollmark {
namespace {

using Tokens = std::vector<Token>;

constexpr const char* schema = R"({"name": "f"})";
const std::string good_call = R"(<tool_call>{"name": "f", "arguments": {}}</tool_call>)";
const std::string breaking_call = R"(<tool_call>{"name": "f", "arguments": {"x": 1}}</tool_call>)";
const Problem problem{.id = "p", .messages = {{.role = "user", .content = "Hi"}}};

/// The real model's tokenizer and template.
struct Text {
  std::filesystem::path folder = find_tokenizer(real_model);
  Tokenizer tokenizer{folder};
  Token end = tokenizer.encode("<|im_end|>")[0];
  ChatFormat chat{tokenizer, {.tools = R"([{"function": {"name": "f"}}])"}};
  ToolFormat format{chat, {}, {end}};

  Tokens turn(const std::string& written) const { return tokenizer.encode(written + "<|im_end|>"); }
};

const Text& text() {
  static const Text made;
  return made;
}

int between(int low, int high) { return *rc::gen::resize(100, rc::gen::inRange(low, high + 1)); }

struct Limits {
  int tokens = 1000;
  int context = 2000;
  int turns = 8;
};

std::vector<Trajectory> roll(Engine& engine, const std::shared_ptr<Tool>& tool, Limits limits,
                             const std::vector<int>& numbers = {0},
                             const std::stop_token& stop = {}) {
  const OneTask one({.tools = {.own = {tool}, .max_turns = limits.turns}},
                    {.engine = engine,
                     .chat = text().chat,
                     .sampling = {.max_tokens = limits.tokens},
                     .max_context = limits.context,
                     .stop = stop,
                     .tool_format = &text().format},
                    problem);
  return sample(one.task, numbers);
}

/// A random conversation, and what it gives with no limit on tokens, worked out from its parts.
struct Script {
  std::vector<Tokens> turns;
  Tokens ids;
  std::vector<int> mask;
  FinishReason finish = FinishReason::stop;

  void add(const Tokens& more, int sampled) {
    ids.insert(ids.end(), more.begin(), more.end());
    mask.resize(ids.size(), sampled);
  }

  explicit Script(int max_turns) {
    while (add_turn(max_turns)) {
    }
  }

  bool add_turn(int max_turns) {
    const int fault = between(0, 19);
    const int calls = between(0, 3);
    std::string written(between(0, 5), 'a');
    std::string gap = "\n";
    for (int call = 0; call < calls; ++call) {
      written += fault == 1 ? breaking_call : good_call;
      gap += "<|im_start|>tool\nok<|im_end|>\n";
    }
    turns.push_back(fault == 0 ? Tokens() : text().turn(written));
    add(turns.back(), 1);
    const bool calls_run = calls > 0 && std::ssize(turns) < max_turns;
    if (fault == 0 || (fault == 1 && calls_run)) {
      finish = FinishReason::error;
      return false;
    }
    if (calls_run) add(text().tokenizer.encode(gap + "<|im_start|>assistant\n"), 0);
    if (calls > 0 && !calls_run) finish = FinishReason::tool_calls;
    return calls_run;
  }
};

void check_records(const Sequence& sequence) {
  const TokenRecord prompt = sequence.record(Sequence::Part::prompt);
  const TokenRecord response = sequence.record(Sequence::Part::response);
  const TokenRecord whole = sequence.record(Sequence::Part::whole);
  for (const TokenRecord* record : {&prompt, &response, &whole}) {
    std::vector<int> positions(record->ids.size());
    std::iota(positions.begin(), positions.end(), record == &response ? prompt.ids.size() : 0);
    RC_ASSERT(record->positions == positions);
    RC_ASSERT(record->attention_mask == std::vector<int>(positions.size(), 1));
    RC_ASSERT(record->loss_mask.size() == positions.size());
  }
  std::vector<int> mask(prompt.ids.size(), 0);
  RC_ASSERT(prompt.loss_mask == mask);
  mask.insert(mask.end(), response.loss_mask.begin(), response.loss_mask.end());
  RC_ASSERT(whole.loss_mask == mask);
  RC_ASSERT(whole.ids == sequence.ids());
  RC_ASSERT(response.ids == sequence.response_ids());
  RC_ASSERT(response.loss_mask == sequence.loss_mask());
  RC_ASSERT(sequence.logprobs().size() == response.ids.size());
}

void check_one_conversation() {
  const int prompt_size = static_cast<int>(text().chat.encode_prompt(problem.messages).size());
  const int max_turns = between(1, 5);
  Script script(max_turns);
  // Half the limits fall on the conversation's very end, or beside it.
  const int size = static_cast<int>(script.ids.size());
  const int room = std::max(between(0, 1) == 0 ? between(1, size + 1) : size + between(-1, 1), 1);
  const Limits limits = between(0, 1) == 0 ? Limits{room, 5000, max_turns}
                                           : Limits{5000, prompt_size + room, max_turns};
  ScriptedEngine engine(script.turns, {text().end});
  const auto tool =
      std::make_shared<ScriptedTool>(schema, [](const std::string& arguments, const auto&) {
        if (arguments != "{}") throw std::runtime_error("broken");
        return ToolResult{.text = "ok"};
      });
  const Trajectory trajectory = roll(engine, tool, limits)[0];

  // What would have failed is never started once the room is used up.
  const bool is_cut = room < size || (room == size && script.finish == FinishReason::error);
  script.ids.resize(std::min(room, size));
  script.mask.resize(script.ids.size());
  RC_ASSERT(trajectory.sequence.response_ids() == script.ids);
  RC_ASSERT(trajectory.sequence.loss_mask() == script.mask);
  RC_ASSERT(trajectory.finish_reason == (is_cut ? FinishReason::length : script.finish));
  const bool has_failed = trajectory.finish_reason == FinishReason::error;
  RC_ASSERT(trajectory.state == (has_failed ? RolloutState::failed : RolloutState::completed));
  RC_ASSERT(trajectory.error.empty() != has_failed);
  RC_ASSERT(tool->alive == 0);
  check_records(trajectory.sequence);
  const Tokens whole = trajectory.sequence.ids();
  for (const Tokens& prompt : engine.prompts)
    RC_ASSERT(std::ranges::mismatch(prompt, whole).in1 == prompt.end());
}

RC_GTEST_PROP(ToolLoop, RandomTurnsCutsAndFailuresKeepTheRecordWhole, ()) {
  for (int round = 0; round < 10; ++round) check_one_conversation();
}

TEST(ToolLoop, OthersFinishWhileOneWaitsForItsTool) {
  ScriptedEngine engine({text().turn(good_call), text().turn("Done")}, {text().end});
  std::atomic<int> calls = 0;
  std::atomic<int> released = 0;
  const auto tool =
      std::make_shared<ScriptedTool>(schema, [&](const auto&, const std::stop_token& stop) {
        const bool is_first = calls++ == 0;
        while (is_first && released < 3 && !stop.stop_requested()) std::this_thread::yield();
        return ToolResult{.text = "ok"};
      });
  tool->on_step = [&](std::string_view step, const auto&) {
    released += step == "release" ? 1 : 0;
  };
  for (const Trajectory& trajectory : roll(engine, tool, {}, {0, 1, 2, 3}))
    EXPECT_EQ(trajectory.tool_use->calls.at(0).status, CallStatus::ok);
}

TEST(ToolLoop, AFaultInAnyStepOfAToolFailsThatRolloutOnly) {
  for (const std::string faulty : {"create", "reward", "release"}) {
    ScriptedEngine engine({text().turn("Done")}, {text().end});
    const auto tool = std::make_shared<ScriptedTool>(schema, nullptr);
    tool->final_reward = 0.25;
    tool->on_step = [&](std::string_view step, const ToolContext& context) {
      if (step == faulty && context.sample == 1) throw std::runtime_error(faulty);
    };
    const auto group = roll(engine, tool, {}, {0, 1});
    EXPECT_EQ(group[0].tool_use->rewards.at("f"), 0.25);
    EXPECT_EQ(group[1].state, RolloutState::failed);
    EXPECT_EQ(group[1].error, "the tool f is broken: " + faulty);
    EXPECT_EQ(tool->alive, 0);
  }
}

TEST(ToolLoop, CancellationReleasesEveryInstance) {
  ScriptedEngine engine({text().turn(good_call)}, {text().end});
  std::stop_source stop;
  const auto tool = std::make_shared<ScriptedTool>(schema, [&](const auto&, const auto&) {
    stop.request_stop();
    return ToolResult{};
  });
  EXPECT_THAT([&] { roll(engine, tool, {}, {0, 1, 2}, stop.get_token()); },
              fails_with("interrupted"));
  EXPECT_EQ(tool->alive, 0);
}

TEST(Rollout, HasNoStateAfterItsEnd) {
  Trajectory trajectory;
  EXPECT_THAT([&] { move_to(RolloutState::calling_tools, trajectory); }, fails_with("cannot go"));
  move_to(RolloutState::running, trajectory);
  move_to(RolloutState::completed, trajectory);
  EXPECT_THAT([&] { move_to(RolloutState::running, trajectory); }, fails_with("cannot go"));
}

}  // namespace
}  // namespace rollmark
