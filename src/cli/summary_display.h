#pragma once

#include <string>

#include "rollmark/runner.h"

namespace rollmark::cli {

inline constexpr const char* how_to_retry =
    "The same command tries them again. Other data or options need another --out.";

/// Prints the summary of the folder `out`, and returns the exit status.
int conclude(const Summary& summary, const std::string& out,
             std::string_view remedy = how_to_retry);

}  // namespace rollmark::cli
