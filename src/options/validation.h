#pragma once

#include "rollmark/config.h"

namespace rollmark {

/// Throws, naming the option, if one is out of range.
void validate(const RunConfig& config);

}  // namespace rollmark
