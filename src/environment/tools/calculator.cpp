#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "environment/tools/kinds.h"
#include "environment/tools/schema.h"
#include "math/calculate/calculate.h"

namespace rollmark {
namespace {

class Calculation final : public ToolInstance {
 public:
  ToolResult call(const std::string& arguments, std::stop_token /*stop*/) override {
    try {
      return {.text = math::calculate(parse_json(arguments)["expression"].get<std::string>())};
    } catch (const Error& error) {
      return {.text = fmt::format("Error: {}.", error.what()), .status = CallStatus::error};
    }
  }
};

class Calculator final : public Tool {
 public:
  explicit Calculator(ToolLimits limits) : limits_(limits) {}

  std::string schema() const override {
    return text_function("calculator", "Computes an arithmetic expression exactly.", "expression",
                         "The expression, such as (17 + 25) * 3 / 4 or sqrt(2)^10.");
  }

  ToolLimits limits() const override { return limits_; }
  bool is_stateless() const override { return true; }

  std::unique_ptr<ToolInstance> create(const ToolContext& /*context*/,
                                       std::stop_token /*stop*/) override {
    return std::make_unique<Calculation>();
  }

 private:
  ToolLimits limits_;
};

}  // namespace

std::shared_ptr<Tool> make_calculator(Spec& spec) {
  // Its work is bounded in operations, so its results need not depend on a clock.
  ToolLimits limits{.seconds = 3600};
  limits.output_bytes = spec.take_size("max_output", limits.output_bytes);
  spec.refuse_unknown();
  return std::make_shared<Calculator>(limits);
}

}  // namespace rollmark
