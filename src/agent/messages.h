#pragma once

#include "base/json.h"
#include "rollmark/problem.h"

namespace rollmark::agent {

/// A client's message in the form of a run's rows: its content is a text, and its calls' arguments
/// are objects. Throws for content that is no text.
Message read_message(const Json& given);

/// Whether they have the same role, text and calls. A client may write a call's JSON in another
/// way.
bool is_same_message(const Message& one, const Message& other);

bool has_same_calls(const Message& one, const Message& other);

/// Empty if it has none.
std::string reasoning_of(const Message& message);

}  // namespace rollmark::agent
