#pragma once

#include "run_folder/rollout_log.h"
#include "run_folder/run_folder.h"

namespace rollmark {

/// Puts the log in order, and writes the summary. Each problem must have its group.
Summary finish_folder(const RunFolder& folder, RolloutLog& log, const Manifest& manifest,
                      const std::stop_token& stop);

}  // namespace rollmark
