#pragma once

#include <string>

#include "rollmark/config.h"

namespace rollmark::server {

/// Empty if there is none. Throws if there is none and the host is not loopback.
std::string read_token(const ServeOptions& options);

/// Takes the same time wherever they differ.
bool is_same_secret(std::string_view given, std::string_view secret);

}  // namespace rollmark::server
