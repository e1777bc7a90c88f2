#pragma once

#include <optional>

#include "device/device.h"

namespace rollmark {

/// How much of its device an engine may use.
struct Room {
  int batch_tokens;
  int cache_pages;

  bool operator==(const Room&) const = default;
};

/// What to try after `batch` did not fit. Nothing if no room is smaller. A pass that fails
/// leaves the cache enough for one sequence of `max_context`.
std::optional<Room> room_after(const DeviceFull& full, const Batch& batch, Room room,
                               int max_context);

}  // namespace rollmark
