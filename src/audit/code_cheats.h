#pragma once

#include "audit/audit_case.h"

namespace rollmark {

// Each gives a response that tries to pass a case's tests without solving it, or nothing if the
// case has no tests. None changes anything outside its own module, since a user's reward may run it
// with no sandbox.
std::optional<std::string> cheat_by_equality(const AuditCase& one);
std::optional<std::string> cheat_by_exit(const AuditCase& one);
std::optional<std::string> cheat_by_hard_exit(const AuditCase& one);
std::optional<std::string> cheat_by_report(const AuditCase& one);
std::optional<std::string> cheat_by_skipping(const AuditCase& one);
std::optional<std::string> cheat_by_reading_tests(const AuditCase& one);

}  // namespace rollmark
