// The field `correct` of a scored row.
#pragma once

#include "core/json.h"
#include "rollmark/trajectory.h"

namespace rollmark {

inline constexpr const char* correct_field = "correct";

/// Sets it, if any of the trajectory's scores is a verifier's. The row must have its `reward`.
void add_correct(const Trajectory& trajectory, Json& row);

/// Whether the row has it. Ours follows `reward`, and a user's column of that name does not.
bool has_correct(const Json& row);

/// For a row that release 0.1 scored: derives it from the math grader's scores, whatever their
/// names.
void derive_correct(Json& row);

}  // namespace rollmark
