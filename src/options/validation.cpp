#include "options/validation.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "device/device_name.h"
#include "engine/embedded_engine.h"
#include "remote/chat_address.h"
#include "remote/http.h"
#include "rollout/names.h"
#include "rollout/sampling.h"
#include "text/calls/call_parser.h"

namespace rollmark {
namespace {

constexpr int most_samples = 65536;
constexpr int most_turns = 1000;

void require(bool holds, std::string_view message) {
  if (!holds) fail(ErrorCode::usage, "{}", message);
}

void require_range(const char* flag, double value, double least, double most) {
  require(value >= least && value <= most,
          fmt::format("{} must be from {} to {}.", flag, least, most));
}

void validate_steps(const RunConfig& config) {
  const SearchOptions& search = config.search;
  require_range("--width", search.width, 1, most_samples);
  require_range("--lookahead", search.lookahead, 0, 100);
  require_range("--max-steps", search.max_steps, 1, 16384);
  require_range("--step-tokens", search.step_tokens, 1, 1 << 24);
  require_range("--completions", config.label.completions, 1, 1024);
  const bool has_tools = !config.tools.specs.empty() || !config.tools.own.empty();
  require(search.guide.empty() || !has_tools,
          "--guide and --tool do not work together. Remove one.");
  require(search.strategy != Strategy::sample || search.lookahead == 0,
          "--lookahead needs --strategy beam or dvts.");
  if (search.strategy == Strategy::sample) return;
  require(!search.guide.empty(),
          fmt::format("--strategy {} needs a --guide, such as prm:MODEL,format=F or head:DIR.",
                      name_of(search.strategy)));
  require(config.n % search.width == 0,
          fmt::format("--width {} does not divide --n {}. Change one.", search.width, config.n));
}

void validate_template_variables(const std::string& text) {
  if (text.empty()) return;
  const Json variables = at_place("--chat-template-kwargs", [&] { return parse_json(text); });
  require(variables.is_object(), "--chat-template-kwargs must be a JSON object.");
  for (const char* key : {"messages", "add_generation_prompt", "tools"}) {
    require(!variables.contains(key),
            fmt::format("--chat-template-kwargs cannot set \"{}\", which the run sets. Remove it.",
                        key));
  }
}

void validate_server(const ServerOptions& server) {
  const bool is_chat = server.kind == ServerKind::openai;
  for (const std::string& url : server.urls)
    at_place("--server", [&] { return is_chat ? ChatAddress(url).route() : url_path(url); });
  require(is_chat || server.fields.empty(),
          "--server-fields is for a chat API. Remove it, or give --server-kind openai.");
  require(
      !server.urls.empty() || (!server.kind && !server.logprobs && server.key_variable.empty()),
      "--server-kind, --server-logprobs and --server-key-env need a --server. Give its address.");
  require_range("--concurrency", server.concurrency.value_or(1), 1, 4096);
  require_range("--server-timeout", server.timeout_seconds.value_or(1), 0.01, 86400);
  require_range("--server-retries", server.retries, 0, 100);
  require_range("--server-patience", server.patience_seconds, 0, 86400);
  // A key that was given in place of its variable's name must not reach run.json.
  if (!server.key_variable.empty())
    key_from_environment(server.key_variable, true, "--server-key-env");
}

void validate_serving(const ServeOptions& serve) {
  require_range("--port", serve.port, 0, 65535);
  require_range("--max-batch", serve.max_batch, 1, 1 << 20);
  require_range("--max-queue", serve.max_queue, 1, 1 << 20);
  require(serve.max_body <= 1 << 30, "--max-body must be at most 1GiB.");
}

}  // namespace

void validate(const RunConfig& config) {
  const Shard& shard = config.data.shard;
  [[maybe_unused]] const DeviceName device(config.device);
  require(config.n >= 1 && config.n <= most_samples,
          fmt::format("--n must be from 1 to {}.", most_samples));
  require(config.data.limit.value_or(1) >= 1, "--limit must be at least 1.");
  require(shard.index >= 0 && shard.index < shard.count, "--shard I/N needs I from 0 to N - 1.");
  require(config.max_context.value_or(2) >= 2, "--max-context must be at least 2.");
  require(config.advantage_epsilon >= 0, "--advantage-epsilon must not be negative.");
  require(config.step_separator != "", "--step-separator must not be empty.");
  require(config.eval.bins >= 1 && config.eval.bins <= 1000, "--bins must be from 1 to 1000.");
  require(config.eval.threshold >= 0 && config.eval.threshold <= 1,
          "--threshold must be from 0 to 1.");
  require(config.tools.max_turns >= 1 && config.tools.max_turns <= most_turns,
          fmt::format("--max-turns must be from 1 to {}.", most_turns));
  if (!config.tools.parser.empty()) CallParser::check_name(config.tools.parser);
  validate_template_variables(config.chat_template_kwargs);
  validate_steps(config);
  validate_server(config.server);
  validate_serving(config.serve);
  require_range("--per-problem", config.exporting.per_problem.value_or(1), 1, most_samples);
  require(config.exporting.min_margin >= 0, "--min-margin must not be negative.");
  require(config.exporting.pad_id >= 0, "--pad-id must not be negative.");
  validate(config.engine);
  validate(config.sampling);
}

}  // namespace rollmark
