#pragma once

#include "text/calls/call_parser.h"

namespace rollmark::calls {

/// Reads gpt-oss's form: messages, each with a header that names its channel and any recipient.
/// The text starts inside the first header.
ParsedTurn parse_harmony(std::string_view text, const Json& tools);

}  // namespace rollmark::calls
