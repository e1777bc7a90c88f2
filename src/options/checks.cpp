#include "options/checks.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "device/device_name.h"
#include "remote/chat_address.h"
#include "remote/http.h"
#include "strategy/kinds.h"
#include "text/calls/call_parser.h"

namespace rollmark {
namespace {

void require(bool holds, std::string_view message) {
  if (!holds) fail(ErrorCode::usage, "{}", message);
}

}  // namespace

void check_shard(const RunConfig& config) {
  const Shard& shard = config.data.shard;
  require(shard.index >= 0 && shard.index < shard.count, "--shard I/N needs I from 0 to N - 1.");
}

void check_device(const RunConfig& config) {
  [[maybe_unused]] const DeviceName device(config.device);
}

void check_template_variables(const RunConfig& config) {
  const std::string& text = config.chat_template_kwargs;
  if (text.empty()) return;
  const Json variables = at_place("--chat-template-kwargs", [&] { return parse_json(text); });
  require(variables.is_object(), "--chat-template-kwargs must be a JSON object.");
  for (const char* key : {"messages", "add_generation_prompt", "tools"}) {
    require(!variables.contains(key),
            fmt::format("--chat-template-kwargs cannot set \"{}\", which the run sets. Remove it.",
                        key));
  }
}

void check_servers(const RunConfig& config) {
  const ServerOptions& server = config.server;
  const bool is_chat = server.kind == ServerKind::openai;
  for (const std::string& url : server.urls)
    at_place("--server", [&] { return is_chat ? ChatAddress(url).route() : url_path(url); });
  require(is_chat || server.fields.empty(),
          "--server-fields is for a chat API. Remove it, or give --server-kind openai.");
  require(
      !server.urls.empty() || (!server.kind && !server.logprobs && server.key_variable.empty()),
      "--server-kind, --server-logprobs and --server-key-env need a --server. Give its address.");
  // A key that was given in place of its variable's name must not reach run.json.
  if (!server.key_variable.empty())
    key_from_environment(server.key_variable, true, "--server-key-env");
}

void check_max_body(const RunConfig& config) {
  require(config.serve.max_body <= 1 << 30, "--max-body must be at most 1GiB.");
}

void check_tool_parser(const RunConfig& config) {
  if (!config.tools.parser.empty()) CallParser::check_name(config.tools.parser);
}

void check_prefill(const RunConfig& config) {
  const StrategyKind& strategy = strategy_of(config);
  require(config.prefill.empty() || strategy.takes_prefill,
          fmt::format("--prefill does not work with {}. Remove one of them.", strategy.name));
}

void check_exploration(const RunConfig& config) {
  require(config.search.exploration == SearchOptions().exploration ||
              config.search.strategy == Strategy::mcts,
          "--exploration needs --strategy mcts.");
}

void check_max_n(const RunConfig& config) {
  require(!config.search.max_n || config.search.strategy == Strategy::adaptive,
          "--max-n needs --strategy adaptive.");
}

void check_vote_confidence(const RunConfig& config) {
  require(config.search.vote_confidence == SearchOptions().vote_confidence ||
              config.search.strategy == Strategy::vote,
          "--vote-confidence needs --strategy vote.");
}

void check_step_separator(const RunConfig& config) {
  require(config.step_separator != "", "--step-separator must not be empty.");
}

}  // namespace rollmark
