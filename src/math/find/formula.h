#pragma once

#include <string_view>

namespace rollmark::math {

struct Extent {
  std::size_t start = 0;
  std::size_t end = 0;
};

/// The expression that a box is a part of, as in -\boxed{18} and \frac{\boxed{7}}{2}. It ends at
/// prose, at punctuation, and at an "=". Most often it is the box itself.
Extent formula_around(std::string_view text, Extent box);

}  // namespace rollmark::math
