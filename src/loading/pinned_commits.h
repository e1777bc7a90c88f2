#pragma once

#include "hub/model_sources.h"
#include "rollmark/config.h"

namespace rollmark {

/// The commits that a command must stay on: those of the run that it resumes in `--out`, and that
/// of the base of an adapter whose run it reads.
HubCommits pinned_commits(const RunConfig& config);

}  // namespace rollmark
