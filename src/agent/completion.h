#pragma once

#include <exception>
#include <memory>

#include "agent/recording.h"
#include "listener/exchange.h"
#include "rollmark/engine.h"

namespace rollmark::agent {

/// The model that answers a session's requests. What it refers to must outlive the session.
struct Model {
  Engine& engine;
  const Formats& formats;
  std::string name;
  /// What a request does not set, and the most tokens that it may ask for.
  SamplingOptions sampling;
  int max_context;
  /// A server shows no logits, and no id before the reply is whole.
  bool is_embedded;
  /// For each conversation that has none of its own.
  std::optional<std::string> system;
  /// Called with each request's count of sampled tokens.
  std::function<void(std::int64_t)> on_sampled;
  /// For each `GenerateRequest`.
  std::stop_token keep_until{};
};

/// One client's conversations. Thread-safe, but for `model` and the two settings after it.
struct AgentSession {
  AgentSession(Model its_model, std::uint64_t its_stream)
      : model(std::move(its_model)), stream(its_stream) {}

  Model model;
  /// Names its random streams, and the server that it stays on.
  std::uint64_t stream;
  /// As one of a group: a request's seed must not make it like the others, and its `max_tokens` is
  /// lowered, where otherwise it would be refused.
  bool is_rollout = false;

  Recording recording;
  /// Cancels its requests.
  std::stop_source closing;
  /// Called with what would end a whole run.
  std::function<void(std::exception_ptr)> on_job_failure = [](const std::exception_ptr&) {};
};

/// Answers in OpenAI's form, and records the turns. `held` lives until the last event is sent.
server::Answer complete(Request request, const std::shared_ptr<AgentSession>& session,
                        const std::stop_token& stop, std::shared_ptr<void> held = nullptr);

server::Answer list_models(const std::string& name, int max_context);

}  // namespace rollmark::agent
