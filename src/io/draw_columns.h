// The field `draw`, which places a row among all that were drawn for its problem.
#pragma once

#include "base/json.h"
#include "rollmark/trajectory.h"

namespace rollmark {

inline constexpr const char* draw_field = "draw";

Json draw_to_json(const DrawRecord& draw);

/// Unset for a row with no such field, or with a user's own column of that name.
std::optional<DrawRecord> stored_draw(const Json& row);

}  // namespace rollmark
