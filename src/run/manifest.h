#pragma once

#include "io/problem_set.h"
#include "run/policy_model.h"
#include "run/run_folder.h"
#include "tool/toolbox.h"

namespace rollmark {

/// For a config that the policy has completed. It lacks what the rewards add.
Manifest make_manifest(const RunConfig& config, const ProblemSet& problems,
                       const PolicyFiles& model, const Toolbox& toolbox,
                       const std::stop_token& stop);

/// Now, as chat templates take it.
std::string local_time();

}  // namespace rollmark
