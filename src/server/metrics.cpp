#include "server/metrics.h"

#include <fmt/format.h>

namespace rollmark::server {
namespace {

std::string heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP rollmark_{0} {1}\n# TYPE rollmark_{0} {2}\n", name, help, type);
}

std::string single(std::string_view name, std::string_view help, std::int64_t value) {
  return heading(name, name.ends_with("_total") ? "counter" : "gauge", help) +
         fmt::format("rollmark_{} {}\n", name, value);
}

}  // namespace

void Metrics::add_request(const std::string& route, int status, double seconds) {
  const std::lock_guard lock(mutex_);
  Route& counts = routes_[route];
  ++counts.by_status[status];
  ++counts.count;
  counts.seconds += seconds;
  for (std::size_t i = 0; i < bounds.size(); ++i) {
    if (seconds <= bounds[i]) ++counts.within_bound[i];
  }
}

std::string Metrics::text(std::int64_t responses_under_way) const {
  std::string requests =
      heading("requests_total", "counter", "Requests. The status 499 means that the client left.");
  std::string times = heading("request_seconds", "histogram", "The time to answer a request.");
  const std::lock_guard lock(mutex_);
  for (const auto& [route, counts] : routes_) {
    const std::string label = fmt::format("route=\"{}\"", route);
    for (const auto& [status, count] : counts.by_status)
      requests +=
          fmt::format("rollmark_requests_total{{{},status=\"{}\"}} {}\n", label, status, count);
    constexpr const char* bucket = "rollmark_request_seconds_bucket{{{},le=\"{}\"}} {}\n";
    for (std::size_t i = 0; i < bounds.size(); ++i)
      times += fmt::format(bucket, label, bounds[i], counts.within_bound[i]);
    times += fmt::format(bucket, label, "+Inf", counts.count);
    times += fmt::format("rollmark_request_seconds_sum{{{}}} {}\n", label, counts.seconds);
    times += fmt::format("rollmark_request_seconds_count{{{}}} {}\n", label, counts.count);
  }
  return requests + times +
         single("queue_responses", "Responses under way, against --max-queue.",
                responses_under_way) +
         single("scores_total", "Responses that clients brought to score.", scored) +
         single("failed_scores_total", "Those of them whose reward is null.", failed_scores) +
         single("rollouts_total", "Rollouts.", rollouts) +
         single("failed_rollouts_total", "Those that were not generated or not scored.",
                failed_rollouts) +
         single("generated_tokens_total", "Tokens sampled for rollouts.", generated_tokens);
}

}  // namespace rollmark::server
