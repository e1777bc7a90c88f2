// Texts with places such as {prompt}. Any other brace is plain text.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace rollmark {

using Fillings = std::map<std::string_view, std::string_view>;

bool has_placeholder(std::string_view text, std::string_view name);

/// In one pass, so a filling that itself spells a placeholder stays as it is.
std::string filled(std::string_view text, const Fillings& fillings);

}  // namespace rollmark
