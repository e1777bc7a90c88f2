#pragma once

#include <span>
#include <vector>

#include "core/json.h"
#include "rollmark/problem.h"

namespace rollmark {

/// Reads a list of objects that each have a `role`, or throws an Error.
std::vector<Message> messages_from_json(const Json& list);

Json messages_to_json(std::span<const Message> messages);

}  // namespace rollmark
