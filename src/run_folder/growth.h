// A folder takes on more problems, or more samples of each, and keeps what it has.
#pragma once

#include "io/problem_set.h"
#include "run_folder/run_folder.h"

namespace rollmark {

/// The folder's `stored` manifest, with the `n` and the data of `now` where those only add to it.
/// Throws if the data has lost or changed a problem that the folder has rollouts of.
Manifest grown(const std::filesystem::path& folder, Manifest stored, const Manifest& now,
               const ProblemSet& problems, const std::stop_token& stop);

}  // namespace rollmark
