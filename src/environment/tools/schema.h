#pragma once

#include <string>

#include "base/json.h"

namespace rollmark {

/// Reads an OpenAI function schema, or throws. A bare function gets its `type` and `function`.
Json read_schema(std::string_view text);

/// Why the arguments do not fit a function's `parameters`, written for the model. Empty if they do.
/// It checks `type`, `enum`, `anyOf`, `required`, `properties`, `additionalProperties` and `items`.
std::string misfit(const Json& arguments, const Json& parameters);

/// The schema of a function whose one argument is a text.
std::string text_function(const char* name, const char* description, const char* argument,
                          const char* argument_description);

}  // namespace rollmark
