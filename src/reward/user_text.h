#pragma once

#include <span>
#include <string>

#include "rollmark/problem.h"

namespace rollmark {

/// The fixed parts of a rendered prompt.
struct PromptTemplate {
  std::string system;
  std::string user_role;
  std::string assistant_role;
};

/// What the user said, on one line. A message may itself be a whole rendered prompt.
std::string user_text(std::span<const Message> messages, const PromptTemplate& rendering);

}  // namespace rollmark
