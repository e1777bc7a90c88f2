// C++ ownership for what the Rust bridge hands out.
#pragma once

#include <string>
#include <string_view>

#include "rollmark/error.h"
#include "rollmark_bridge.h"

namespace rollmark {

inline RmText borrowed(std::string_view text) { return {.data = text.data(), .size = text.size()}; }

struct BridgeReply {
  RmStatus status;
  /// The result, or else the cause of the failure.
  std::string bytes;

  /// The result. A failure is thrown under the given code.
  std::string value(ErrorCode code) && {
    if (status != RM_OK) throw Error(code, bytes);
    return std::move(bytes);
  }
};

/// Calls a bridge function, supplying its last argument.
template <typename Function, typename... Args>
BridgeReply call_bridge(Function function, Args... args) {
  RmBuffer buffer{};
  const RmStatus status = function(args..., &buffer);
  BridgeReply reply{.status = status, .bytes = std::string(buffer.data, buffer.size)};
  rm_buffer_free(buffer);
  return reply;
}

}  // namespace rollmark
