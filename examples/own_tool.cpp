// A tool of one's own: it adds numbers, and charges a little for each call.
// Usage: example_own_tool DATA OUT
#include <iostream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "rollmark/runner.h"

namespace {

class Addition final : public rollmark::ToolInstance {
 public:
  rollmark::ToolResult call(const std::string& arguments, std::stop_token /*stop*/) override {
    std::istringstream expression(
        nlohmann::json::parse(arguments)["expression"].get<std::string>());
    int left = 0;
    int right = 0;
    char sign = 0;
    if (expression >> left >> sign >> right && sign == '+')
      return {.text = std::to_string(std::int64_t{left} + right), .reward = -0.05};
    return {.text = "I can only add.", .status = rollmark::CallStatus::error, .reward = -0.05};
  }
};

class Adder final : public rollmark::Tool {
 public:
  std::string schema() const override {
    return R"({"type": "function", "function": {"name": "calculator", "description": "Adds.",
        "parameters": {"type": "object", "required": ["expression"], "properties": {
            "expression": {"type": "string", "description": "Such as 1 + 2."}}}}})";
  }

  std::unique_ptr<rollmark::ToolInstance> create(const rollmark::ToolContext& /*context*/,
                                                 std::stop_token /*stop*/) override {
    return std::make_unique<Addition>();
  }
};

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv, argv + argc);
  const rollmark::RunConfig config{.data = {.paths = {arguments.at(1)}},
                                   .out = arguments.at(2),
                                   .engine = {.model = "HuggingFaceTB/SmolLM2-135M-Instruct"},
                                   .n = 2,
                                   .sampling = {.max_tokens = 96},
                                   .rewards = {"math", "tool"},
                                   .tools = {.own = {std::make_shared<Adder>()}}};
  const rollmark::Summary summary = rollmark::Runner(config).run();
  std::cout << "mean reward " << summary.mean_reward.value() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
