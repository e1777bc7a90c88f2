#pragma once

#include <functional>

#include "remote/protocols/protocol.h"
#include "remote/server_pool.h"

namespace rollmark {

using Encode = std::function<std::vector<Token>(const std::string&)>;

/// Asks the servers about themselves, and gives what holds for all that say. Throws if none can
/// be reached, or if one turns a text into other ids than `encode` does.
ServerFacts survey(const Protocol& protocol, const ServerPool::Options& options,
                   const Encode& encode, const std::stop_token& stop);

}  // namespace rollmark
