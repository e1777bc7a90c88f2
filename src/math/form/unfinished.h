#pragma once

#include <string_view>

#include "math/expr.h"

namespace rollmark::math {

/// What work an answer leaves undone that the reference has done. Empty if none.
/// The two have the same value.
std::string_view unfinished_work(const Expr& given, const Expr& reference);

}  // namespace rollmark::math
