#pragma once

#include <map>

#include "metrics/accuracy.h"
#include "rollmark/trajectory.h"

namespace rollmark {

/// `verifiers` has the kind of each by its name. A rollout votes for the first answer that one of
/// them found. With no verifier, it is read as an answer in math. Unset if it gives no answer.
std::optional<Vote> vote_of(const Trajectory& trajectory,
                            const std::map<std::string, std::string>& verifiers);

/// Nothing for a rollout that has failed, or has no verifier.
std::optional<Ballot> ballot_of(const Trajectory& trajectory,
                                const std::map<std::string, std::string>& verifiers);

}  // namespace rollmark
