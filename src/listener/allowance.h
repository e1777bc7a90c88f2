#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

namespace rollmark::server {

/// An amount that requests share, such as bytes or responses. Thread-safe.
class Allowance {
 public:
  explicit Allowance(std::int64_t most) : most_(most) {}

  std::int64_t used() const { return used_; }

  /// One request's part, given back when it ends.
  class Share {
   public:
    explicit Share(Allowance& whole) : whole_(whole) {}
    Share(const Share&) = delete;
    ~Share();

    /// False, with nothing taken, if less than that is left. An older upload that is still arriving
    /// gives way first, and this may wait a moment for it to finish.
    bool take(std::int64_t amount);

    /// Keeps a part of a body, and takes its bytes. With no room, the whole upload is dropped.
    void add_to_upload(std::string_view bytes);
    /// The body, or nothing if it was dropped. From here on it gives way to no one.
    std::optional<std::string> finish_upload();

   private:
    using Clock = std::chrono::steady_clock;

    bool take(std::int64_t amount, std::unique_lock<std::mutex>& lock);
    void give_back();

    Allowance& whole_;
    Clock::time_point start_ = Clock::now();
    // The mutex of the whole guards these, since another request may drop the upload.
    std::int64_t amount_ = 0;
    std::optional<std::string> upload_{""};
  };

 private:
  std::int64_t most_;
  std::atomic<std::int64_t> used_ = 0;
  std::mutex mutex_;
  std::condition_variable has_changed_;
  /// Those that hold a part of a body that is still arriving.
  std::list<Share*> uploads_;
};

}  // namespace rollmark::server
