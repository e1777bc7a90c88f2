// OpenRLHF and slime pass a prompt that the policy's chat template has already rendered.
#pragma once

#include <vector>

#include "rollmark/problem.h"

namespace rollmark {

/// The turns of a lone message that is a whole rendered conversation of a common family, up to the
/// start of the assistant's turn. Any other prompt is given back as it is.
std::vector<Message> without_rendering(const std::vector<Message>& prompt);

}  // namespace rollmark
