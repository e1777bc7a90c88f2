#pragma once

#include <string>
#include <string_view>

#include "rollmark/math.h"

namespace rollmark::math {

/// What a response finally says, with no reasoning in it.
struct FinalText {
  std::string_view text;
  /// The token limit ended it.
  bool is_cut = false;
};

/// As `verify_math`.
Score grade(FinalText response, std::string_view reference, const MathOptions& options);

/// The text of the final answer, found as `grade` finds it. Unset if there is none.
std::optional<std::string> final_answer_of(FinalText response);

/// A key that answers of one value share, such as 1/2, x = 0.5 and 50%.
std::string vote_key(std::string_view answer);

}  // namespace rollmark::math
