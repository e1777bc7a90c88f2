#pragma once

#include <memory>

#include "remote/protocols/protocol.h"
#include "remote/server_pool.h"

namespace rollmark {

struct RemoteModel {
  /// Sent as the protocol's `model_field` unless it is empty.
  std::string name;
  EngineInfo info;
  TokenBytes token_bytes;
};

/// An engine whose work is done by servers. It takes no logits processor, and fills no
/// `best_logprobs`. Its futures finish their work in whoever waits for them, so it must outlive
/// that wait. The addresses have no route.
std::unique_ptr<Engine> make_remote_engine(const Protocol& protocol, ServerPool::Options options,
                                           RemoteModel model);

}  // namespace rollmark
