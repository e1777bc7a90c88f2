// Answers each line of JSON on standard input with one on standard output.
// {"source", "variables"} gives {"text"}: a template's rendering.
// {"folder", "tools", "messages", "turns", "end_tokens", "results"} gives a rollout's row. Each
// call gets the result that is listed under its first argument's value. With "replies", an
// environment gives those as the user.
#include <iostream>
#include <nlohmann/json.hpp>

#include "io/columns.h"
#include "io/rollout_row.h"
#include "rollout/messages.h"
#include "strategy/sample.h"
#include "support/one_task.h"
#include "support/scripted.h"

namespace rollmark {
namespace {

constexpr const char* now = "2026-01-15T12:00:00";

/// Gives its replies in turn, and then ends the rollout.
class ScriptedUser final : public EnvironmentFactory, public EnvironmentInstance {
 public:
  explicit ScriptedUser(Json replies) : replies_(std::move(replies)) {}

  std::unique_ptr<EnvironmentInstance> create(std::stop_token /*stop*/) override {
    return std::make_unique<ScriptedUser>(replies_);
  }

  EnvironmentStep respond(const std::string& /*text*/, std::stop_token /*stop*/) override {
    if (given_ == replies_.size()) return {};
    return {.reply = replies_[given_++].get<std::string>()};
  }

 private:
  Json replies_;
  std::size_t given_ = 0;
};

Json play(const Json& script) {
  ToolOptions options{.parser = script.value("parser", "")};
  const auto look_up = [&script](const std::string& arguments, const std::stop_token& /*stop*/) {
    return ToolResult{.text = script["results"].at(text_of(parse_json(arguments).front()))};
  };
  for (const Json& schema : script["tools"])
    options.own.push_back(std::make_shared<ScriptedTool>(dump_json(schema), look_up));
  EnvironmentOptions environment;
  if (script.contains("replies"))
    environment.own = std::make_shared<ScriptedUser>(script["replies"]);
  const Toolbox toolbox(options, {});
  const std::string folder = script["folder"];
  const ChatFormat chat(Tokenizer(folder), {.now = now, .tools = toolbox.schemas()});
  const ToolFormat format(chat, options, script["end_tokens"]);
  ScriptedEngine engine(script["turns"], script["end_tokens"]);
  const Problem problem{.id = "0", .messages = messages_from_json(script["messages"])};
  const std::array numbers{0};
  const OneTask one({.tools = options, .environment = environment},
                    {.engine = engine,
                     .chat = chat,
                     .sampling = {.max_tokens = 100'000},
                     .max_context = 1 << 20,
                     .tool_format = &format},
                    problem);
  const auto group = sample(one.task, numbers);
  return to_rows({{"id", 0}, {"notes", format.notes()}}, {group}, {.has_tools = true})[0];
}

Json answer(const std::string& line) {
  try {
    const Json request = parse_json(line);
    if (!request.contains("source")) return play(request);
    const ChatTemplate chat(request["source"].get<std::string>());
    return {{"text", chat.render(request["variables"], now)}};
  } catch (const Error& error) {
    return {{"refusal", error.what()}};
  }
}

}  // namespace
}  // namespace rollmark

int main() try {
  for (std::string line; std::getline(std::cin, line);)
    std::cout << rollmark::dump_json(rollmark::answer(line)) << '\n' << std::flush;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
