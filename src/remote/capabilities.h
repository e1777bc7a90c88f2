#pragma once

#include "remote/server_pool.h"
#include "rollmark/config.h"

namespace rollmark {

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
