#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "base/json.h"

namespace rollmark {

/// Carries the JSON-RPC messages of one MCP session, which ends with it. For one thread at a time.
class McpTransport {
 public:
  virtual ~McpTransport() = default;

  /// Gives the response with the message's id, or null for a notification. Throws if none comes.
  virtual Json exchange(const Json& message, const std::stop_token& stop) = 0;
};

/// Streamable HTTP. A key is sent as a bearer token.
std::unique_ptr<McpTransport> open_mcp_address(const std::string& url, const std::string& key);

/// Starts a shell command, which speaks on its standard input and output.
std::unique_ptr<McpTransport> open_mcp_command(const std::string& command);

}  // namespace rollmark
