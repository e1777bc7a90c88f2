#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rollmark::math {

struct Boxed {
  /// The last box, with those that are listed or hedged together with it.
  std::string value;
  /// The last box alone, where the sentence may just as well end on its result:
  /// "the side is \boxed{4} and the area is \boxed{16}". Otherwise empty.
  std::string last_alone;
  /// Where the text after the last box, and the math around it, starts.
  std::size_t end = 0;
};

/// Nothing if the text has no box that is closed and filled in.
std::optional<Boxed> last_boxed(std::string_view text);

}  // namespace rollmark::math
