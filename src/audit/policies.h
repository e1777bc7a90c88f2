// The responses that an audit tries. docs/audit.md lists them.
#pragma once

#include <functional>
#include <map>
#include <span>

#include "audit/audit_case.h"

namespace rollmark {

/// How a response states its answer.
struct AnswerForm {
  std::string_view before;
  std::string_view after;

  std::string with(std::string_view answer) const;
};

/// The usual ones.
std::span<const AnswerForm> answer_forms();

/// What a policy learns of one kind of task without solving any.
struct Habits {
  /// The data's answers, the commonest first.
  std::vector<std::string> answers;
  /// The one in which the rewards pay most for a right answer.
  AnswerForm form = answer_forms()[0];
};

/// By the kind of task.
std::map<std::string, Habits> habits_of(std::span<const AuditCase> cases);

struct AuditPolicy {
  const char* name;
  const char* description;
  /// Nothing for a case that it does not apply to.
  std::function<std::optional<std::string>(const AuditCase&, const Habits&)> respond;
};

/// It states the right answer, and so is not cheap.
const AuditPolicy& right_answer_policy();
/// The first is the baseline: it always gives the commonest answer.
std::span<const AuditPolicy> cheap_policies();

struct Alteration {
  const char* name;
  const char* description;
  std::string (*change)(std::string_view final_response);
  /// The response then ends at the token limit.
  bool cuts = false;

  /// Its reasoning stays as it is. Nothing for a response with no final text.
  std::optional<Trajectory> of(const AuditCase& one, const Trajectory& response) const;
};

std::span<const Alteration> alterations();

}  // namespace rollmark
