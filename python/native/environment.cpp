#include "native/environment.h"

#include <fmt/format.h>

#include <atomic>
#include <nlohmann/json.hpp>

#include "base/deadline.h"
#include "io/columns.h"
#include "rollout/names.h"

namespace rollmark::python {
namespace {

constexpr double seconds_to_close = 10;

struct ClassLink {
  std::shared_ptr<Mailbox> mailbox;
  int function;
  std::atomic<int> instances = 0;
};

/// Python makes the object at its first request.
class ClassInstance final : public EnvironmentInstance {
 public:
  explicit ClassInstance(std::shared_ptr<ClassLink> link)
      : link_(std::move(link)), number_(++link_->instances) {}

  ~ClassInstance() override {
    try {
      const Deadline deadline(seconds_to_close, {});
      ask("close", "null", deadline.token());
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): Python has logged it.
    }
  }

  std::string reset(const std::string& row, std::stop_token stop) override {
    return ask("reset", row, stop);
  }

  EnvironmentStep respond(const std::string& text, std::stop_token stop) override {
    const Json answer = parse_json(ask("respond", dump_json(text), stop));
    EnvironmentStep step{.reward = number_of(answer["reward"]), .done = answer["done"]};
    if (!answer["text"].is_null()) step.reply = answer["text"].get<std::string>();
    return step;
  }

  ToolResult call(const std::string& tool, const std::string& arguments,
                  std::stop_token stop) override {
    return read_tool_answer(ask("call", fmt::format("[{},{}]", dump_json(tool), arguments), stop));
  }

  std::optional<double> reward(std::stop_token stop) override {
    return number_of(parse_json(ask("reward", "null", stop)));
  }

  std::unique_ptr<EnvironmentInstance> copy(std::stop_token stop) const override {
    auto twin = std::make_unique<ClassInstance>(link_);
    ask("copy", std::to_string(twin->number_), stop);
    return twin;
  }

 private:
  std::string ask(std::string_view action, const std::string& json,
                  const std::stop_token& stop) const {
    return link_->mailbox
        ->ask(link_->function, fmt::format(R"(["{}",{},{}])", action, number_, json), stop)
        .get();
  }

  std::shared_ptr<ClassLink> link_;
  int number_;
};

class ClassEnvironment final : public EnvironmentFactory {
 public:
  ClassEnvironment(std::shared_ptr<ClassLink> link, std::vector<std::string> tools, bool can_copy,
                   ToolLimits limits)
      : link_(std::move(link)), tools_(std::move(tools)), can_copy_(can_copy), limits_(limits) {}

  std::unique_ptr<EnvironmentInstance> create(std::stop_token /*stop*/) override {
    return std::make_unique<ClassInstance>(link_);
  }
  std::vector<std::string> tools() const override { return tools_; }
  bool can_copy() const override { return can_copy_; }
  ToolLimits limits() const override { return limits_; }

 private:
  std::shared_ptr<ClassLink> link_;
  std::vector<std::string> tools_;
  bool can_copy_;
  ToolLimits limits_;
};

}  // namespace

std::shared_ptr<EnvironmentFactory> class_as_environment(std::shared_ptr<Mailbox> mailbox,
                                                         int function,
                                                         std::vector<std::string> tools,
                                                         bool can_copy, ToolLimits limits) {
  const auto link = std::make_shared<ClassLink>(std::move(mailbox), function);
  return std::make_shared<ClassEnvironment>(link, std::move(tools), can_copy, limits);
}

ToolResult read_tool_answer(const std::string& text) {
  const Json answer = parse_json(text);
  return {.text = answer["text"].is_null() ? "" : text_of(answer["text"]),
          .status = from_name<CallStatus>(text_of(answer["status"])).value(),
          .reward = number_of(answer["reward"]),
          .done = answer["done"]};
}

}  // namespace rollmark::python
