#pragma once

#include "remote/server_pool.h"
#include "rollmark/config.h"

namespace rollmark {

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
  const char* key_variable;
  /// For each server.
  int concurrency;
};

const Capabilities& capabilities_of(ServerKind kind);

/// The config with its server's defaults filled in. Throws, naming the option, if it needs what
/// that kind of server cannot do.
RunConfig checked_for_server(RunConfig config);

/// As the user writes them, for messages.
struct OptionNames {
  const char* key = "--server-key-env";
  const char* timeout = "--server-timeout";
};

/// The server's kind must be set. Reads the key from the environment.
ServerPool::Options pool_options(const ServerOptions& server, const OptionNames& names,
                                 std::function<void(const std::string&)> note);

}  // namespace rollmark
