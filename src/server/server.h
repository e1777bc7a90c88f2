#pragma once

#include <stop_token>

#include "rollmark/runner.h"

namespace rollmark::server {

/// Loads the models, tells `on_listening` its address, and answers requests. Once stopped it takes
/// no more, finishes those under way, and returns.
void serve(const RunConfig& config, const std::function<void(const std::string&)>& note,
           const std::function<void(const std::string&)>& on_listening,
           const std::stop_token& stop);

}  // namespace rollmark::server
