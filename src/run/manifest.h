#pragma once

#include "io/problem_set.h"
#include "run/model_files.h"
#include "run/run_folder.h"
#include "tool/toolbox.h"

namespace rollmark {

/// Describes a run that starts now. Options left to the model get the model's values, and those
/// that the model cannot serve are refused.
Manifest make_manifest(RunConfig config, const ProblemSet& problems, const ModelFiles& model,
                       const Toolbox& toolbox, const std::stop_token& stop);

}  // namespace rollmark
