#pragma once

#include <string>

#include "text/json_schema.h"

namespace rollmark {

/// Reads an OpenAI function schema, or throws. A bare function gets its `type` and `function`.
Json read_schema(std::string_view text);

/// Holds a function's arguments to its `parameters`. Thread-safe.
class ArgumentChecker {
 public:
  /// Throws if the parameters are no valid schema.
  explicit ArgumentChecker(const Json& parameters);

  /// Why they do not fit, written for the model. Empty if they do.
  std::string validate_arguments(const std::string& arguments) const;

 private:
  std::shared_ptr<const Json> parameters_;
  JsonSchema schema_;
};

/// The schema of a function whose one argument is a text.
std::string text_function(const char* name, const char* description, const char* argument,
                          const char* argument_description);

}  // namespace rollmark
