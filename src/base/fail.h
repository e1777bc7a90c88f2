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

/// A fault that is not the row's, so further rows would only meet it again.
class JobFailure : public Error {
 public:
  using Error::Error;
};

/// No server answers, so every further row would fail too.
class ServersDown : public JobFailure {
 public:
  explicit ServersDown(const std::string& message) : JobFailure(ErrorCode::system, message) {}
};

/// Whether an error ends the whole job, and not only the row that met it.
inline bool ends_the_job(const std::exception& error) {
  return is_cancellation(error) || dynamic_cast<const JobFailure*>(&error) != nullptr;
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
