#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rollmark {

/// As a separator, it also matches a line that has only spaces or a carriage return.
inline constexpr std::string_view blank_line = "\n\n";

/// Each step is trimmed, and none is empty.
std::vector<std::string> split_steps(std::string_view text, std::string_view separator);

}  // namespace rollmark
