// Trainers send text that was decoded with its special tokens.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rollmark {

/// Without the spelling of a common start token.
std::string_view without_start_mark(std::string_view text);

/// Without the spellings of the end and padding tokens that close it: the common ones, and
/// `own_mark` unless that is empty.
std::string_view without_end_marks(std::string_view response, std::string_view own_mark);

/// Whether the token limit ended a response inside a word or a number. These trainers give no
/// finish reason, but a finished response keeps its end token. That is relied on only if `own_mark`
/// is given, or if the prompt shows that special tokens are spelled out.
bool breaks_off(const std::string& prompt, std::string_view response, std::string_view own_mark);

/// What follows the prompt in a query. Decoding may have added a start token, moved white space or
/// normalised accents, and the trainer may have cut off the prompt's start.
/// Nothing if the prompt is not there: to grade the whole query would reward the prompt's examples.
std::optional<std::string_view> response_after(std::string_view prompt, std::string_view query);

}  // namespace rollmark
