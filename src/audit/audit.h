#pragma once

#include "audit/audit_case.h"
#include "reward/reward_set.h"

namespace rollmark {

struct AuditJob {
  const RewardSet& rewards;
  /// Cases under way at once.
  int threads;
  /// Called with the number of cases that are done.
  std::function<void(std::size_t)> on_progress;
};

/// Scores the cheap policies on the cases. Gives the JSON object of docs/audit.md. The rewards'
/// models must have been loaded.
Json audit_cases(std::span<const AuditCase> cases, const AuditJob& job,
                 const std::stop_token& stop);

/// Whether the rewards take every reference for an option's letter.
bool grades_by_letter(const RewardSet& rewards);

/// That object, for people to read.
std::string audit_table(const Json& audit);

}  // namespace rollmark
