#pragma once

#include <memory>

#include "remote/server_pool.h"
#include "rollmark/config.h"
#include "rollout/evaluator.h"

namespace rollmark {

const char* head_route(HeadScope scope);

/// A reward model on servers, which apply its head too. In place of states it gives the head's
/// outputs, before any activation: one for a sequence, or for each token two, of which the second
/// means "correct". The addresses have no route.
std::unique_ptr<Evaluator> make_remote_head(ServerKind kind, HeadScope scope,
                                            ServerPool::Options options);

}  // namespace rollmark
