#pragma once

#include <functional>
#include <string>

#include "core/json.h"

namespace rollmark {

inline constexpr std::size_t max_row_bytes = 64 << 20;

/// Takes a row's columns and its place, such as "problems.jsonl, line 14". False stops the reading.
using RowVisitor = std::function<bool(Json columns, const std::string& place)>;

/// Streams the rows of a JSON Lines file, or of standard input for `-`.
void read_rows(const std::string& path, const RowVisitor& visit);

}  // namespace rollmark
