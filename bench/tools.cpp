// Times conversations of 8 turns on the real engine, and prints one JSON object.
// Usage: bench_tools MODEL DATA OUT SAMPLES SLEEP_MS. The model writes 16 tokens of its own in each
// turn, and is then made to call a tool that sleeps.
#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <iostream>
#include <thread>

#include "rollmark/runner.h"
#include "rollmark/tokenizer.h"

namespace {

using namespace rollmark;

constexpr std::size_t free_tokens = 16;

class Sleeper final : public Tool {
 public:
  explicit Sleeper(int milliseconds) : milliseconds_(milliseconds) {}

  std::string schema() const override { return R"({"name": "wait"})"; }

  std::unique_ptr<ToolInstance> create(const ToolContext& /*context*/,
                                       std::stop_token /*stop*/) override {
    return std::make_unique<Sleep>(milliseconds_);
  }

 private:
  struct Sleep final : ToolInstance {
    explicit Sleep(int milliseconds) : time(milliseconds) {}

    ToolResult call(const std::string& /*arguments*/, std::stop_token /*stop*/) override {
      std::this_thread::sleep_for(time);
      return {.text = "ok"};
    }

    std::chrono::milliseconds time;
  };

  int milliseconds_;
};

LogitsProcessor call_after_free_tokens(const Tokenizer& tokenizer) {
  const auto script = tokenizer.encode(R"(<tool_call>{"name": "wait"}</tool_call><|im_end|>)");
  // A tag or an end token among the free ones would change the conversation's course.
  std::vector<Token> banned;
  for (Token id = 0; !tokenizer.bytes(id).empty(); ++id) {
    if (tokenizer.bytes(id).find('<') != std::string::npos) banned.push_back(id);
  }
  return [script, banned](std::span<const Token> generated, std::span<float> logits) {
    if (generated.size() < free_tokens) {
      for (const Token id : banned) logits[id] = -INFINITY;
    } else {
      logits[script.at(generated.size() - free_tokens)] = 1000;
    }
  };
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv, argv + argc);
  RunConfig config{.data = {.paths = {arguments.at(2)}},
                   .out = arguments.at(3),
                   .engine = {.model = arguments.at(1)},
                   .n = std::stoi(arguments.at(4)),
                   .sampling = {.temperature = 1},
                   .rewards = {"none"},
                   .tools = {.own = {std::make_shared<Sleeper>(std::stoi(arguments.at(5)))}}};
  config.sampling.processors = {call_after_free_tokens(Tokenizer(find_tokenizer(arguments[1])))};
  const Summary summary = Runner(config).run();
  fmt::print(R"({{"seconds": {}, "requested": {}, "computed": {}, "calls": {}}})",
             summary.policy.seconds, summary.policy.requested, summary.policy.computed,
             summary.tools->calls.at(CallStatus::ok));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
