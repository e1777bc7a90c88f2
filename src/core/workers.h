#pragma once

#include <functional>
#include <stop_token>

namespace rollmark {

/// Calls `work` for each index below `count`, in order of starting, on up to `threads` threads.
/// The first exception requests `stop`, and is rethrown once all threads have ended.
void for_each_index(std::size_t count, std::size_t threads, std::stop_source& stop,
                    const std::function<void(std::size_t)>& work);

}  // namespace rollmark
