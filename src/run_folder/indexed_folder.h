#pragma once

#include "report/sample.h"
#include "run_folder/manifest.h"

namespace rollmark {

/// Indexes the groups that a folder has so far, without locking it. The result has no tokenizer.
IndexedRun index_folder(const std::filesystem::path& folder, const Manifest& manifest,
                        const std::stop_token& stop);

/// The `columns` of the problem that a group is of. Null if its first row is damaged.
Json problem_of(const IndexedRun& run, const IndexedGroup& group);

}  // namespace rollmark
