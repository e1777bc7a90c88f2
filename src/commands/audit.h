#pragma once

#include "rollmark/runner.h"

namespace rollmark {

/// Does the work of `Runner::audit`.
AuditSummary audit_rewards(const RunConfig& config, const RunObserver& observer,
                           const std::stop_token& stop);

}  // namespace rollmark
