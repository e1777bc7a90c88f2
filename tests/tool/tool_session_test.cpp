#include "environment/tools/tool_session.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <thread>

#include "support/scripted.h"
#include "support/support.h"

namespace rollmark {
namespace {

void wait_for(const std::stop_token& stop) {
  while (!stop.stop_requested()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

std::vector<ToolCall> numbered_calls(int count) {
  std::vector<ToolCall> calls(count, {.name = "f"});
  for (int i = 0; i < count; ++i) calls[i].arguments = dump_json({{"n", i}});
  return calls;
}

std::vector<ToolAnswer> answers(ScriptedTool::Call call, int count, ToolLimits limits = {}) {
  const auto tool = std::make_shared<ScriptedTool>(R"({"name": "f"})", std::move(call));
  tool->own_limits = limits;
  const Toolbox toolbox({.own = {tool}}, {});
  ToolSession session(toolbox, {});
  session.create("p", 0, nullptr);
  return session.answer(numbered_calls(count));
}

TEST(ToolSession, CallsRunAtOnceAndKeepTheirOrder) {
  // Each waits for the one after it, so they end in reverse, and never if they take turns.
  std::atomic<int> next = 4;
  const auto results = answers(
      [&](const std::string& arguments, const std::stop_token& stop) {
        while (next.load() != parse_json(arguments)["n"] && !stop.stop_requested())
          std::this_thread::yield();
        --next;
        return ToolResult{.text = arguments};
      },
      5);
  for (int i = 0; i < 5; ++i) EXPECT_EQ(results[i].result.text, numbered_calls(5)[i].arguments);
}

TEST(ToolSession, NoMoreCallsRunThanTheToolAllows) {
  std::atomic<int> running = 0;
  answers(
      [&](const auto&, const auto&) {
        EXPECT_LE(++running, 2);
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
        --running;
        return ToolResult{};
      },
      12, {.concurrency = 2});
}

TEST(ToolSession, ALateResultIsATimeOutAndEarnsNothing) {
  const auto late = [](const auto&, const std::stop_token& stop) {
    wait_for(stop);
    return ToolResult{.text = "late", .reward = 1};
  };
  const ToolResult result = answers(late, 1, {.seconds = 0.01})[0].result;
  EXPECT_EQ(result.status, CallStatus::timeout);
  EXPECT_FALSE(result.reward);
}

TEST(ToolSession, ABrokenCallStopsItsSiblingsAndNamesTheTool) {
  const auto breaks = [](const std::string& arguments, const std::stop_token& stop) {
    if (parse_json(arguments)["n"] == 1) throw std::runtime_error("disk gone");
    wait_for(stop);
    return ToolResult{};
  };
  EXPECT_THAT([&] { answers(breaks, 3, {.seconds = 86'400}); },
              fails_with("f is broken: disk gone"));
  const auto no_number = [](const auto&, const auto&) {
    return ToolResult{.text = "", .reward = NAN};
  };
  EXPECT_THAT([&] { answers(no_number, 1); }, fails_with("not a finite number"));
}

TEST(ToolSession, ALongResultIsCutBetweenCharacters) {
  for (std::size_t limit = 64; limit < 80; ++limit) {
    std::string text = "\xff";
    for (int i = 0; i < 100; ++i) text += "数🦜";
    const auto say = [&](const auto&, const auto&) { return ToolResult{.text = text}; };
    const ToolAnswer answer = answers(say, 1, {.output_bytes = limit})[0];
    EXPECT_TRUE(answer.truncated && is_utf8(answer.result.text));
    EXPECT_LE(answer.result.text.size(), limit);
  }
}

}  // namespace
}  // namespace rollmark
