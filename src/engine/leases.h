#pragma once

#include <stop_token>

#include "engine/engine_job.h"

namespace rollmark {

/// What finished jobs leave for later ones, until their `lease_end`: their pages and their draws.
class Leases {
 public:
  /// Call it before the job's path is released.
  void take_over(EngineJob& finished, PrefixTree& tree);
  /// Gives a new job the draws of those that had the same `lease_end`.
  void offer_draws(EngineJob& arrived);
  void end_expired(PrefixTree& tree);
  /// For a new tree, or new weights.
  void clear() { holders_.clear(); }

 private:
  struct Holder {
    std::stop_token end;
    std::vector<Lease> pages{};
    KnownDraws draws{};
  };

  Holder* holder_for(const std::stop_token& end);

  std::vector<Holder> holders_;
};

}  // namespace rollmark
