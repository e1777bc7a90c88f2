#pragma once

#include <atomic>
#include <cstdint>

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
    ~Share() { whole_.used_ -= amount_; }

    /// False, with nothing taken, if less than that is left.
    bool take(std::int64_t amount) {
      std::int64_t used = whole_.used_;
      do {
        if (used + amount > whole_.most_) return false;
      } while (!whole_.used_.compare_exchange_weak(used, used + amount));
      amount_ += amount;
      return true;
    }

   private:
    Allowance& whole_;
    std::int64_t amount_ = 0;
  };

 private:
  std::int64_t most_;
  std::atomic<std::int64_t> used_ = 0;
};

}  // namespace rollmark::server
