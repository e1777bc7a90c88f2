#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <stop_token>

namespace rollmark {

/// What a model did for one caller. Engines add to it from their own threads.
struct UsageMeter {
  /// As separate requests would send them.
  std::atomic<std::int64_t> requested = 0;
  std::atomic<std::int64_t> computed = 0;
  std::atomic<std::int64_t> generated = 0;
  /// Its share, by tokens, of each pass through the model.
  std::atomic<double> seconds = 0;
  /// The cache keeps the caller's texts until then, since longer ones will follow.
  std::stop_token keep_until{};

  void charge(std::int64_t tokens, double seconds_each) {
    computed += tokens;
    seconds += static_cast<double>(tokens) * seconds_each;
  }
};

/// Who asks a model for something.
struct Caller {
  std::stop_token stop{};
  std::shared_ptr<UsageMeter> meter{};
};

}  // namespace rollmark
