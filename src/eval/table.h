#pragma once

#include <string>

#include "core/json.h"

namespace rollmark {

/// The main figures of an evaluation's JSON, with a column for each reward.
std::string eval_table(const Json& report);

}  // namespace rollmark
