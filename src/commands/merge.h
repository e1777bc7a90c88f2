#pragma once

#include "rollmark/runner.h"

namespace rollmark {

/// Does the work of `merge`. `note` is told if the report cannot be written.
Summary merge_shards(const std::vector<std::string>& folders, const std::string& out,
                     const std::function<void(const std::string&)>& note,
                     const std::stop_token& stop);

}  // namespace rollmark
