#pragma once

#include <string_view>
#include <vector>

#include "math/find/formula.h"

namespace rollmark::math {

struct Box {
  Extent extent;
  std::string_view content;
};

/// The outermost boxes that close and are filled in, found in one pass.
std::vector<Box> find_boxes(std::string_view text);

}  // namespace rollmark::math
