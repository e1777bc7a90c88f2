#include "native/functions.h"

#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/strings.h"
#include "environment/tools/kinds.h"
#include "io/columns.h"
#include "io/rollout_row.h"
#include "native/environment.h"
#include "rollout/messages.h"
#include "rollout/names.h"
#include "rollout/reward.h"

namespace rollmark::python {
namespace {

/// For calls that have limits of their own.
constexpr int any_number = 1 << 20;
constexpr double any_time = HUGE_VAL;

Spec spec_of(const std::string& settings) {
  Json table = parse_json(settings);
  table["kind"] = "function";
  return Spec(spec_from_table(table));
}

double take_timeout(Spec& spec, double usual) {
  return spec.take_number("timeout", usual, 0.001, 86400);
}

/// The reference with the type that its column has, since a problem keeps only its text.
Json reference_in(const Json& row, const std::optional<std::string>& text) {
  if (!text) return nullptr;
  for (const char* name : {"reference", "answer", "ground_truth", "reward_model.ground_truth"}) {
    const auto column = find_column(row, Meaning::reference, name);
    if (column && reference_text(*column->value) == text) return *column->value;
  }
  const auto chosen = std::ranges::find(row, *text, reference_text);
  return chosen == row.end() ? Json(*text) : *chosen;
}

/// The same names whether the response was just sampled, or was read from a file.
Json fields_for_reward(const Problem& problem, const Trajectory& trajectory, Json row) {
  const std::vector<Message>& asked = problem.messages;
  const bool is_plain =
      asked.size() == 1 && asked[0].role == "user" && asked[0].other_fields.empty();
  Json reference = reference_in(row, problem.reference);
  if (!trajectory.messages.empty() && row.contains("id")) {
    row = to_rows(row, {.trajectories = {trajectory}}, {}).front();
    for (const char* key : {"reward", "scores", "correct", "advantage"}) row.erase(key);
  } else if (!row.contains("messages") || !row.contains("response_ids")) {
    row["messages"] = messages_to_json(asked);
    row["messages"].push_back({{"role", "assistant"}, {"content", trajectory.response}});
  }
  row["prompt"] = is_plain ? Json(asked[0].content) : messages_to_json(asked);
  if (asked.empty()) row["prompt"] = nullptr;
  row["response"] = trajectory.response;
  row[final_response_field] = final_text({problem, nullptr}, trajectory);
  row["reference"] = std::move(reference);
  return row;
}

bool has_messages_as_prompt(const Json& row) {
  const std::vector<Column> found = candidate_columns(row, Meaning::prompt, "");
  return !found.empty() && found[0].value->is_array();
}

class FunctionInstance final : public ToolInstance {
 public:
  FunctionInstance(std::shared_ptr<Mailbox> mailbox, int function, std::string kwargs)
      : mailbox_(std::move(mailbox)), function_(function), kwargs_(std::move(kwargs)) {}

  ToolResult call(const std::string& arguments, std::stop_token stop) override {
    const std::string request = fmt::format("[{},{}]", arguments, kwargs_);
    return read_tool_answer(mailbox_->ask(function_, request, stop).get());
  }

 private:
  std::shared_ptr<Mailbox> mailbox_;
  int function_;
  std::string kwargs_;
};

class FunctionTool final : public Tool {
 public:
  FunctionTool(std::shared_ptr<Mailbox> mailbox, int function, std::string schema,
               ToolLimits limits)
      : mailbox_(std::move(mailbox)),
        function_(function),
        schema_(std::move(schema)),
        limits_(limits) {}

  std::string schema() const override { return schema_; }
  ToolLimits limits() const override { return limits_; }
  /// All rollouts share the function, so it has no state that belongs to one of them.
  bool is_stateless() const override { return true; }

  std::unique_ptr<ToolInstance> create(const ToolContext& context,
                                       std::stop_token /*stop*/) override {
    return std::make_unique<FunctionInstance>(mailbox_, function_, context.kwargs);
  }

 private:
  std::shared_ptr<Mailbox> mailbox_;
  int function_;
  std::string schema_;
  ToolLimits limits_;
};

void append_bytes(const auto& values, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(values.data()), std::span(values).size_bytes());
}

/// A request is the number of ids, the ids and the logits, each in 32 bits.
LogitsProcessor processor_for(const std::shared_ptr<Mailbox>& mailbox, int function,
                              const std::stop_token& stop) {
  return [=](std::span<const Token> generated, std::span<float> logits) {
    std::string request;
    append_bytes(std::array{static_cast<Token>(generated.size())}, request);
    append_bytes(generated, request);
    append_bytes(logits, request);
    const std::string answer = mailbox->ask(function, std::move(request), stop).get();
    if (answer.size() != logits.size_bytes())
      fail(ErrorCode::usage, "A logits processor must give {} logits.", logits.size());
    std::memcpy(logits.data(), answer.data(), answer.size());
  };
}

}  // namespace

int Functions::add_reward(const std::string& name, const std::string& settings) {
  Spec spec = spec_of(settings);
  const int concurrency = spec.take_count("concurrency", 32, 1, 4096);
  const int function = mailbox_->add_function(concurrency, take_timeout(spec, 300));
  spec.refuse_unknown();
  rewards_[name] = [mailbox = mailbox_.get(), function](
                       const Problem& problem, const Trajectory& trajectory,
                       const std::string& columns, const std::stop_token& stop) {
    Json row = parse_json(columns);
    const bool is_chat = has_messages_as_prompt(row);
    const Json request =
        Json::array({fields_for_reward(problem, trajectory, std::move(row)), is_chat});
    return deferred([answer = mailbox->ask(function, dump_json(request), stop)]() mutable {
      const std::string number = answer.get();
      if (number == "None") throw OtherTask();
      return parse_number<double>(number).value();
    });
  };
  return function;
}

int Functions::add_tool(const std::string& schema, const std::string& settings) {
  Spec spec = spec_of(settings);
  const ToolLimits limits = take_limits(spec, {});
  spec.refuse_unknown();
  const int function = mailbox_->add_function(any_number, any_time);
  tools_.push_back(std::make_shared<FunctionTool>(mailbox_.get(), function, schema, limits));
  return function;
}

int Functions::add_processor(const std::string& settings) {
  Spec spec = spec_of(settings);
  const double seconds = take_timeout(spec, 60);
  spec.refuse_unknown();
  return processors_.emplace_back(mailbox_->add_function(any_number, seconds));
}

int Functions::set_environment(const std::string& tools, bool can_copy,
                               const std::string& settings) {
  Spec spec = spec_of(settings);
  const ToolLimits limits = take_limits(spec, environment_limits);
  spec.refuse_unknown();
  std::vector<std::string> schemas;
  for (const Json& schema : parse_json(tools)) schemas.push_back(dump_json(schema));
  const int function = mailbox_->add_function(any_number, any_time);
  environment_ =
      class_as_environment(mailbox_.get(), function, std::move(schemas), can_copy, limits);
  return function;
}

int Functions::set_agent() {
  const int function = mailbox_->add_function(any_number, any_time);
  agent_ = [mailbox = mailbox_.get(), function](const std::string& row, const std::string& url,
                                                const std::stop_token& stop) {
    const std::string request = fmt::format("[{},{}]", row, dump_json(url));
    return number_of(parse_json(mailbox->ask(function, request, stop).get()));
  };
  return function;
}

int Functions::add_workers(int workers) {
  const int function = mailbox_->add_function(any_number, any_time);
  workers_.emplace(workers,
                   [mailbox = mailbox_.get(), function](std::string task, const auto& stop) {
                     return mailbox->ask(function, std::move(task), stop).get();
                   });
  return function;
}

std::function<void(RunConfig&, const std::stop_token&)> Functions::installer() const {
  return [mailbox = mailbox_.get(), rewards = rewards_, tools = tools_, processors = processors_,
          environment = environment_, agent = agent_,
          versions = versions_](RunConfig& config, const std::stop_token& stop) {
    config.reward_functions = rewards;
    config.function_versions = versions;
    config.tools.own = tools;
    config.environment.own = environment;
    config.agent.function = agent;
    config.sampling.processors.clear();
    for (const int function : processors)
      config.sampling.processors.push_back(processor_for(mailbox, function, stop));
  };
}

RunObserver Functions::observer() const {
  return {.on_note = [mailbox = mailbox_.get()](const std::string& line) { mailbox->note(line); },
          .on_progress = [](const Progress&) {}};
}

}  // namespace rollmark::python
