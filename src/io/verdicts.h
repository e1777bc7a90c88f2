// The field `correct` of a scored row, which follows from its scores.
#pragma once

#include <optional>

#include "base/json.h"

namespace rollmark {

inline constexpr const char* correct_field = "correct";
/// In a score.
inline constexpr const char* verifier_field = "verifier";

/// Whether a stored score is a verifier's. One with no mark is if the math grader gave it.
bool is_verdict(const std::string& name, const Json& score);

/// True, false or null. Nothing if none of the row's scores is a verifier's.
std::optional<Json> verdict_of(const Json& row);

/// Sets the field if the row has a verdict.
void add_correct(Json& row);

/// Whether the row has the field, and not a user's column of that name.
bool has_correct(const Json& row);

}  // namespace rollmark
