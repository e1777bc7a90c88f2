#pragma once

#include <map>

#include "metrics/accuracy.h"
#include "rollmark/trajectory.h"

namespace rollmark {

/// Nothing for a rollout that has failed, or has no verifier. It votes for the first answer found.
/// `verifiers` has the kind of each by its name.
std::optional<Ballot> ballot_of(const Trajectory& trajectory,
                                const std::map<std::string, std::string>& verifiers);

/// The key of its ballot. A rollout with no verifier is read as an answer in math.
std::optional<std::string> answer_key_of(const Trajectory& trajectory,
                                         const std::map<std::string, std::string>& verifiers);

}  // namespace rollmark
