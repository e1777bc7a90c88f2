#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rollmark::math {

struct Boxed {
  /// The last box that is not denied, with those that are listed or hedged together with it.
  /// Empty if every box is denied.
  std::string value;
  /// Where the text after that box, and the math around it, starts.
  std::size_t end = 0;
  /// Values that are offered beside it, or said to equal it.
  std::vector<std::string> rivals{};
  /// A word such as "million" right after it.
  std::string scale{};
  /// A word such as "minutes" right after it.
  std::string unit{};
};

enum class BoxReading {
  content,     ///< As a solution's author means it.
  in_context,  ///< With the formula and the words around it.
};

/// Nothing if the text has no box that is closed and filled in.
std::optional<Boxed> last_boxed(std::string_view text, BoxReading reading);

}  // namespace rollmark::math
