// The math grader. Both functions are thread-safe. Their work is bounded in operations, not in
// seconds, so a verdict is the same on any machine and in any thread.
#pragma once

#include <string_view>

#include "rollmark/trajectory.h"

namespace rollmark {

struct MathOptions {
  /// Only an answer in `\boxed{}` counts.
  bool strict = false;
  /// Compares values alone: work left undone, or copied from the prompt, may be right too.
  bool any_form = false;
  /// The question, if it is known. An answer that only repeats it earns nothing.
  std::string_view prompt{};
};

/// 1 if the response's final answer equals the reference, and 0 if not. An empty or broken
/// reference gives the status `error` and no value. The score has no name.
Score verify_math(std::string_view response, std::string_view reference, MathOptions options = {});

/// Whether two answers, such as those of two scores, mean the same.
bool same_answer(std::string_view first, std::string_view second);

}  // namespace rollmark
