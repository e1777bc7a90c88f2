#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

namespace rollmark::server {

/// What the server has done, in Prometheus's text format. Thread-safe.
class Metrics {
 public:
  /// The route is one of ours, never a client's text.
  void add_request(const std::string& route, int status, double seconds);
  std::string text(std::int64_t responses_under_way) const;

  std::atomic<std::int64_t> scored = 0;
  std::atomic<std::int64_t> failed_scores = 0;
  std::atomic<std::int64_t> rollouts = 0;
  std::atomic<std::int64_t> failed_rollouts = 0;
  std::atomic<std::int64_t> generated_tokens = 0;

 private:
  static constexpr std::array bounds{0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0, 300.0};

  struct Route {
    std::map<int, std::int64_t> by_status;
    std::array<std::int64_t, bounds.size()> within_bound{};
    std::int64_t count = 0;
    double seconds = 0;
  };

  mutable std::mutex mutex_;
  std::map<std::string, Route> routes_;
};

}  // namespace rollmark::server
