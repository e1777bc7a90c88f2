#pragma once

#include <functional>
#include <map>

#include "listener/allowance.h"
#include "listener/exchange.h"
#include "server/metrics.h"
#include "server/service.h"

namespace rollmark::server {

/// What the server offers. openapi.json describes each route. Thread-safe.
class Routes {
 public:
  Routes(const Service& service, Metrics& metrics);

  /// They refer to this object.
  std::map<std::string, Route> by_path();
  /// The responses under way.
  Allowance& queue() { return queue_; }

 private:
  Answer score(const Call& call);
  Answer rollouts(const Call& call);
  Answer openrlhf(const Call& call);
  Answer slime(const Call& call);

  void check_batch(std::int64_t responses) const;
  void admit(std::int64_t responses, Allowance::Share& share) const;
  std::vector<Trajectory> scored(Json rows, const DataOptions& columns, const Call& call);
  /// For a protocol that has no way to say "failed" but the status.
  std::vector<Trajectory> all_scored(Json rows, const Call& call);

  const Service& service_;
  Metrics& metrics_;
  Allowance queue_;
};

}  // namespace rollmark::server
