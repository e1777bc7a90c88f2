#pragma once

#include <functional>

#include "remote/protocols/protocol.h"
#include "remote/server_pool.h"

namespace rollmark {

/// What a server must agree with.
struct ExpectedServer {
  std::function<std::vector<Token>(const std::string&)> encode;
  /// Only for one that samples.
  std::optional<LogprobKind> logprobs{};
};

/// What servers say of themselves, checked against each other and against the tokenizer here.
class ServerProbe {
 public:
  /// Asks them all. `route` is the one that the work will go to. Throws if none can be reached in
  /// time, if they serve different models, or if one is not as expected.
  ServerProbe(const Protocol& protocol, const char* route, ServerPool::Options options,
              ExpectedServer expected, const std::stop_token& stop);

  /// What holds for all that say.
  const ServerFacts& facts() const { return facts_; }

  /// For a pool that makes the same checks of a server that was silent here, or goes down later.
  /// Its addresses have no route. Throws if a server's context is shorter than `context`.
  ServerPool::Options pool_options(int context) const;

 private:
  /// False if no server could be reached.
  bool ask_all(const std::stop_token& stop);

  const Protocol* protocol_;
  const char* route_;
  ServerPool::Options options_;
  ExpectedServer expected_;
  ServerFacts facts_;
};

}  // namespace rollmark
