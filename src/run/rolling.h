#pragma once

#include "core/stepped_group.h"
#include "rollmark/runner.h"

namespace rollmark {

/// `rollmark run` and `rollmark label`.
Summary fill_folder(const RunConfig& given, RunKind kind, const RunObserver& observer,
                    const std::stop_token& stop);

}  // namespace rollmark
