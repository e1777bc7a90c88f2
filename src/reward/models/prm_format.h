#pragma once

#include <functional>
#include <span>

#include "reward/models/head.h"
#include "reward/models/scorer.h"

namespace rollmark {

/// How a process reward model is given its steps, and where and how it is read.
struct PrmFormat {
  /// One output, which a sigmoid follows, or two, of which the second means "correct".
  Head head;
  /// Has one place for each step. It refers to the scorer.
  std::function<MarkedTokens(const std::string& question, std::span<const std::string> steps)>
      input;
  /// Unless the user gives a separator, each line is a step, an empty one too.
  bool has_line_steps = false;
  /// A text with the marks that end a step. Within a step, they must stay text.
  std::string tags{};
};

/// Takes the setting `format`, and those of that format. Throws if the model does not fit it.
PrmFormat take_prm_format(Spec& spec, const Scorer& scorer);

}  // namespace rollmark
