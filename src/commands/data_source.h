#pragma once

#include "rollmark/runner.h"

namespace rollmark {

/// The config with data that a RowReader can read: rows for its prompts, and the files in the
/// cache for its data sets on the hub, which are downloaded as far as its limit needs them.
RunConfig with_data_at_hand(RunConfig config, const std::function<void(const std::string&)>& note,
                            const std::stop_token& stop);

}  // namespace rollmark
