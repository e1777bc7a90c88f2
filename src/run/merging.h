#pragma once

#include "rollmark/runner.h"

namespace rollmark {

/// Does the work of `merge`.
Summary merge_shards(const std::vector<std::string>& folders, const std::string& out,
                     const std::stop_token& stop);

}  // namespace rollmark
