#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "math/budget.h"
#include "math/expr.h"

namespace rollmark::math {

/// Longer answers are not parsed.
inline constexpr std::size_t most_answer_bytes = 20'000;

enum class Side { response, reference };

/// An answer's text, and the math that it may mean.
struct Answer {
  /// Throws OverBudget.
  Answer(std::string_view written, Side side, Budget& budget);

  /// With no spaces and no layout. It decides where there are no readings.
  std::string spelling;
  /// The likeliest first. Empty for a text that is not math that the parser knows.
  std::vector<Expr> readings;
  /// It is math with a part missing.
  bool is_incomplete = false;
};

/// Throws OverBudget.
bool matches(const Answer& given, const Answer& reference, Budget& budget);

}  // namespace rollmark::math
