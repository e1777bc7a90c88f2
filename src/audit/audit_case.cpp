#include "audit/audit_case.h"

#include "base/fail.h"
#include "base/strings.h"
#include "io/columns.h"
#include "io/rollout_row.h"
#include "reward/verifiers/answers/options.h"
#include "reward/verifiers/task_kind.h"

namespace rollmark {
namespace {

constexpr std::size_t responses_of_a_case = 4;

Json without_response(const Json& row, const DataOptions& options) {
  if (is_stored_rollout(row)) return problem_columns_of(row);
  Json columns = row;
  for (const Column& column : candidate_columns(row, Meaning::response, options.response_field))
    columns.erase(column.name);
  for (const char* key : {"steps", "response_ids", "response_length", "usage"}) columns.erase(key);
  return columns;
}

std::string stated_reference(const Json& reference) {
  if (reference.contains("target")) return stated_reference(reference["target"]);
  // Words in a list are spellings of one answer, and numbers are its parts.
  if (reference.is_array() && !reference.empty() && !number_of(reference[0]))
    return text_of(reference[0]);
  // GSM8K has a worked solution before its answer.
  return std::string(trimmed(split(reference_text(reference), "####").back()));
}

std::string answer_of(const AuditCase& one, bool by_letter) {
  const TaskRow row(one.blank);
  if (one.kind == "code") return row.text({"canonical_solution", "code", "solution"});
  if (row.reference() == nullptr || one.kind == "instructions" || one.kind == "json") return "";
  try {
    if (one.kind == "choice" || by_letter) return {right_option(one.blank)};
  } catch (const Error&) {
    if (one.kind == "choice") return "";
  }
  return stated_reference(*row.reference());
}

}  // namespace

AuditCase audit_case(Group read, const DataOptions& options, bool by_letter, std::string place) {
  const auto columns = std::make_shared<const Json>(without_response(*read.columns, options));
  AuditCase one{.blank = {.problem = read.problem, .columns = columns},
                .responses = std::move(read.trajectories),
                .place = std::move(place)};
  std::erase_if(one.responses, std::mem_fn(&Trajectory::failed));
  one.responses.resize(std::min(one.responses.size(), responses_of_a_case));
  // A rollout's reference has that name, whatever its other columns are called.
  const bool is_settled = options.reference_field.empty() && is_stored_rollout(*read.columns);
  const std::string name = is_settled ? "reference" : options.reference_field;
  if (const auto reference = find_column(*columns, Meaning::reference, name)) {
    one.blank.reference = reference->value;
    one.blank.problem.reference = reference_text(*reference->value);
  }
  one.kind = task_kind_of(TaskRow(one.blank));
  one.answer = answer_of(one, by_letter);
  return one;
}

}  // namespace rollmark
