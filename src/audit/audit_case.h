#pragma once

#include "rollmark/config.h"
#include "rollout/reward.h"

namespace rollmark {

/// A problem to try cheap policies on.
struct AuditCase {
  /// Its columns tell nothing of any response. It has no trajectories.
  Group blank;
  /// Some of those that the data has for it.
  std::vector<Trajectory> responses;
  std::string place;
  /// The verifier that its columns ask for. It may be empty.
  std::string kind{};
  /// As a response would state it. For code, a solution. Empty if the row has none.
  std::string answer{};
};

/// `read` has the prompt, the row and the responses. `by_letter` takes a reference for an option,
/// also where only the prompt lists the options.
AuditCase audit_case(Group read, const DataOptions& options, bool by_letter, std::string place);

}  // namespace rollmark
