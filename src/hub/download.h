#pragma once

#include <optional>

#include "base/file.h"
#include "remote/http.h"

namespace rollmark {

struct Download {
  HttpRequest request;
  std::optional<std::uint64_t> size;
  /// Called a few times a second, with the bytes that have arrived.
  std::function<void(std::uint64_t)> on_progress;
};

/// Fills an empty file, or throws. Where the server has ranges, a large file comes in several parts
/// at once, and a part that breaks off goes on from there.
void download(const Download& wanted, File& into, const std::stop_token& stop);

/// Throws a `system` error with the reply's cause alone.
[[noreturn]] void refuse_reply(const HttpReply& reply);

}  // namespace rollmark
