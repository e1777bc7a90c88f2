#pragma once

#include <string>

#include "rollmark/config.h"

namespace rollmark::server {

/// Empty if there is none. Throws if there is none and the host is not loopback.
std::string read_token(const ServeOptions& options);

}  // namespace rollmark::server
