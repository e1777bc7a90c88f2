#include "remote/capabilities.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "remote/chat_address.h"
#include "remote/chat_fields.h"
#include "rollout/names.h"

namespace rollmark {
namespace {

/// What a kind of server can do, and its defaults.
struct Capabilities {
  /// As its makers write it.
  const char* name;
  /// Without them a rollout is text, and there are no log-probabilities.
  bool has_token_ids;
  /// The first is its default.
  std::vector<LogprobKind> logprobs;
  /// The kind is chosen when it is launched, and this says how. Null if each request chooses.
  const char* logprobs_setting;
  /// Null for a chat API, where it depends on the address.
  const char* key_variable;
  /// For each server.
  int concurrency;
};

constexpr std::size_t most_chat_stops = 4;
constexpr double usual_timeout = 600;
constexpr double slowest_tokens_per_second = 4;

void check_text_only(const RunConfig& config) {
  const SamplingOptions& sampling = config.sampling;
  const std::array<std::pair<const char*, bool>, 11> needs{{
      {"--prefill", !config.prefill.empty()},
      {"--top-k", sampling.top_k != 0},
      {"--min-p", sampling.min_p != 0},
      {"--stop-id", !sampling.stop_ids.empty()},
      {"--ignore-eos", sampling.ignore_eos},
      {"--max-context", config.max_context.has_value()},
      {"--logprobs", sampling.logprobs != LogprobKind::raw},
      {"--server-logprobs", config.server.logprobs.has_value()},
      {"--chat-template", !config.chat_template.empty()},
      {"--chat-template-kwargs", !config.chat_template_kwargs.empty()},
      {"a fifth --stop", sampling.stop.size() > most_chat_stops},
  }};
  for (const auto& [option, is_given] : needs) {
    if (!is_given) continue;
    fail(ErrorCode::usage,
         "--server-kind openai is a chat API with no token ids, and cannot do {}. Remove that, or "
         "use --server-kind vllm, sglang or llama.",
         option);
  }
}

/// vLLM refuses a higher one, and raises a lower one without a word to its client.
void check_vllm_temperature(double temperature) {
  constexpr double lowest = 0.01;
  constexpr double highest = 2;
  if (temperature == 0 || (temperature >= lowest && temperature <= highest)) return;
  fail(ErrorCode::usage,
       "--temperature is {}, but vLLM takes only 0, or from {} to {}. Give one of those.",
       temperature, lowest, highest);
}

LogprobKind checked_logprobs(const RunConfig& config, const Capabilities& server) {
  const LogprobKind wanted = config.sampling.logprobs;
  const bool is_offered = std::ranges::count(server.logprobs, wanted) > 0;
  const bool is_set_at_launch = server.logprobs_setting != nullptr;
  const LogprobKind given =
      config.server.logprobs.value_or(is_set_at_launch ? server.logprobs[0] : wanted);
  if (is_offered && given == wanted) return given;
  if (!is_offered) {
    fail(ErrorCode::usage,
         "--logprobs {0}: {1} cannot give {0} log-probabilities, only {2} or {3}. Ask for one of "
         "those.",
         name_of(wanted), server.name, name_of(server.logprobs[0]), name_of(server.logprobs[1]));
  }
  if (!is_set_at_launch) {
    fail(ErrorCode::usage, "--server-logprobs {}: {} gives what --logprobs asks for. Remove it.",
         name_of(given), server.name);
  }
  fail(ErrorCode::usage,
       "--logprobs is {0}, and this {1} gives {2} log-probabilities. Give --logprobs {2}; or, if "
       "it was launched for {0} ones ({3}), give --server-logprobs {0}.",
       name_of(wanted), server.name, name_of(given), server.logprobs_setting);
}

const Capabilities& capabilities_of(ServerKind kind) {
  using enum LogprobKind;
  static const std::array<Capabilities, 4> table{{
      {"vLLM", true, {raw, processed}, "with --logprobs-mode", "VLLM_API_KEY", 128},
      {"SGLang",
       true,
       {tempered, raw},
       "with SGLANG_RETURN_ORIGINAL_LOGPROB",
       "SGLANG_API_KEY",
       128},
      {"llama-server", true, {raw, processed}, nullptr, "LLAMA_API_KEY", 8},
      {"a chat API", false, {}, nullptr, nullptr, 16},
  }};
  return table.at(static_cast<std::size_t>(kind));
}

}  // namespace

RunConfig checked_for_server(RunConfig config) {
  ServerOptions& options = config.server;
  if (options.urls.empty()) return config;
  options.kind = options.kind.value_or(ServerKind::vllm);
  const Capabilities& server = capabilities_of(*options.kind);
  if (!options.concurrency) options.concurrency = server.concurrency * std::ssize(options.urls);
  if (!options.timeout_seconds) {
    options.timeout_seconds =
        std::max(usual_timeout, config.sampling.max_tokens / slowest_tokens_per_second);
  }
  if (!config.sampling.processors.empty()) {
    fail(ErrorCode::usage,
         "Logits processors need the embedded engine. Remove them, or remove --server.");
  }
  if (server.has_token_ids) {
    options.logprobs = checked_logprobs(config, server);
  } else {
    check_text_only(config);
    at_place("--server-fields", [&] { check_chat_fields(config); });
  }
  if (options.kind == ServerKind::vllm) check_vllm_temperature(config.sampling.temperature);
  return config;
}

ServerPool::Options pool_options(const ServerOptions& server, const OptionNames& names,
                                 std::function<void(const std::string&)> note) {
  const Capabilities& usual = capabilities_of(server.kind.value());
  ServerKey key = usual.key_variable == nullptr
                      ? chat_key(server.urls, server.key_variable, names.key)
                      : server_key(server.key_variable, usual.key_variable, names.key);
  const int servers = static_cast<int>(server.urls.size());
  return {.urls = server.urls,
          .key = std::move(key),
          .concurrency = server.concurrency.value_or(usual.concurrency * servers),
          .timeout_seconds = server.timeout_seconds.value_or(usual_timeout),
          .retries = server.retries,
          .patience_seconds = server.patience_seconds,
          .timeout_option = names.timeout,
          .note = std::move(note)};
}

}  // namespace rollmark
