// Answers after a mark in the text: "The answer is", "Final answer:", "####", <answer>.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rollmark::math {

struct Statement {
  /// Empty if the words after it reject or change it.
  std::string value;
  /// Where its mark ends in the text.
  std::size_t position = 0;
  /// The value follows the mark, and was not picked from a sentence after it.
  bool is_direct = true;
  /// It follows a mere "A:", converts a unit, or gives words after no more than "the answer is".
  bool is_weak = false;
  /// It starts with "or" or the like.
  bool is_offered = false;
};

/// The last statement that commits to a value.
std::optional<Statement> last_statement(std::string_view text);

}  // namespace rollmark::math
