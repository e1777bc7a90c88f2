#pragma once

#include "environment/tools/toolbox.h"
#include "loading/policy_model.h"
#include "run_folder/run_folder.h"

namespace rollmark {

/// As chat templates take it.
std::string local_time();

/// Of the policy: its weights, its tokenizer and its chat template.
std::map<std::string, std::string> fingerprints_of(const Manifest& manifest,
                                                   const PolicyFiles& model,
                                                   const std::stop_token& stop);

/// A C++ function that was given no version changes with the program that holds it.
std::map<std::string, std::string> function_versions_of(const RunConfig& config,
                                                        const Toolbox& toolbox);

}  // namespace rollmark
