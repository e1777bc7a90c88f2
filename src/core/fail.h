#pragma once

#include <fmt/format.h>

#include <stop_token>
#include <utility>

#include "rollmark/error.h"

namespace rollmark {

/// Throws an Error with a formatted message.
template <typename... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(code, fmt::format(format, std::forward<Args>(args)...));
}

inline void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error(ErrorCode::cancelled, "interrupted");
}

inline bool is_cancellation(const std::exception& error) {
  const auto* ours = dynamic_cast<const Error*>(&error);
  return ours != nullptr && ours->code() == ErrorCode::cancelled;
}

/// Runs `work`, and says `where` in front of any Error that it throws.
template <typename Work>
auto at_place(std::string_view where, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", where, error.what());
  }
}

}  // namespace rollmark
