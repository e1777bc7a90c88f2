#pragma once

#include "rollmark/sampling.h"

namespace rollmark {

/// Throws, naming the option, if one is out of range.
void validate(const SamplingOptions& options);

/// Throws if the vocabulary has no such id. `what` says where the id came from.
void check_token(Token id, std::size_t vocabulary_size, std::string_view what);

}  // namespace rollmark
