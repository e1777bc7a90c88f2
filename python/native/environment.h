#pragma once

#include "native/mailbox.h"
#include "rollmark/environment.h"

namespace rollmark::python {

/// A user's class. python/rollmark/_environment.py answers its calls, under the mailbox's
/// `function`.
std::shared_ptr<EnvironmentFactory> class_as_environment(std::shared_ptr<Mailbox> mailbox,
                                                         int function,
                                                         std::vector<std::string> tools,
                                                         bool can_copy, ToolLimits limits);

/// From what `tool_answer` in python/rollmark/_tools.py gives.
ToolResult read_tool_answer(const std::string& text);

}  // namespace rollmark::python
