#pragma once

#include "commands/fill_folder.h"

namespace rollmark {

/// What the job would do, and its first prompt as the model reads it. It samples and writes
/// nothing. Throws if the folder `out` holds another run.
std::string describe_run(const RunConfig& wanted, const FolderJob& job,
                         const std::stop_token& stop);

}  // namespace rollmark
