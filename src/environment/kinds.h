#pragma once

#include "environment/tools/toolbox.h"
#include "rollout/environment.h"

namespace rollmark {

/// The one that the options ask for. It refers to the toolbox.
std::unique_ptr<Environment> make_environment(const RunConfig& config, const Toolbox& toolbox);

}  // namespace rollmark
