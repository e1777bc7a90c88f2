#pragma once

#include <stdexcept>
#include <string>

namespace rollmark {

enum class ErrorCode {
  usage,      ///< An option or argument is wrong.
  input,      ///< A data file, a row or a run folder is wrong.
  model,      ///< A model is missing, damaged or not supported.
  capacity,   ///< A sequence does not fit the context or the cache.
  system,     ///< The disk, the network or a library failed.
  cancelled,  ///< The caller asked to stop.
};

/// The one exception that rollmark throws. Its message says where, what, and what to do.
/// What a model did (no answer, a length cut) is data, never an Error.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace rollmark
