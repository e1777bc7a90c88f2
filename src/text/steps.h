#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/quoting.h"

namespace rollmark {

/// As a separator, it also matches a line that has only spaces or a carriage return.
inline constexpr std::string_view blank_line = "\n\n";

/// Each step is trimmed, and none is empty.
std::vector<std::string> split_steps(std::string_view text, std::string_view separator);

/// The steps as a model would have written them: a separator after each, and after the last the end
/// token instead. Each place is a step's last token.
MarkedTokens encode_steps(const Quoting& quoting, const std::vector<std::string>& steps,
                          std::string_view separator, std::optional<Token> end);

}  // namespace rollmark
