#pragma once

#include "run_folder/run_folder.h"
#include "session/run_resources.h"

namespace rollmark {

/// As chat templates take it.
std::string local_time();

/// Of a run that starts now. It lacks what only files can tell: fingerprints and the model's
/// folder.
Manifest make_manifest(const RunConfig& config, RunKind kind, const RunResources& resources);

std::string tokenizer_fingerprint(const Manifest& manifest, const std::filesystem::path& folder,
                                  const std::stop_token& stop);

/// Of all that the run reads but its data.
std::map<std::string, std::string> fingerprints_of(const Manifest& manifest,
                                                   const PolicyFiles& model,
                                                   const RunResources& resources,
                                                   const std::stop_token& stop);

}  // namespace rollmark
