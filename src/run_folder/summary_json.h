#pragma once

#include "base/json.h"
#include "rollmark/runner.h"

namespace rollmark {

/// The content of summary.json.
Json summary_to_json(const Summary& summary);

}  // namespace rollmark
