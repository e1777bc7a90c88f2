#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rollmark/trajectory.h"
#include "text/quoting.h"

namespace rollmark {

/// As a separator, it also matches a line that has only spaces or a carriage return.
inline constexpr std::string_view blank_line = "\n\n";

/// Starts each result in the text of a step.
inline constexpr std::string_view tool_result_label = "Tool result: ";

/// Whether a rollout with tools has steps, and its ids spell what the model wrote in each.
bool ids_spell_steps(const Tokenizer& tokenizer, const Trajectory& trajectory);

/// Each step is trimmed, and none is empty.
std::vector<std::string> split_steps(std::string_view text, std::string_view separator);

/// Encodes a response as it is, with any end token after it. Each place is the last token before
/// the next step starts, or the very last. The steps must occur in the response, in order.
MarkedTokens encode_steps(const Quoting& quoting, std::string_view response,
                          const std::vector<std::string>& steps, std::optional<Token> end);

}  // namespace rollmark
