#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "math/budget.h"
#include "math/expr.h"
#include "math/question.h"
#include "math/read/lexeme.h"

namespace rollmark::math {

/// Longer answers are not parsed.
inline constexpr std::size_t most_answer_bytes = 20'000;

/// An answer's text, read without knowing what it will be compared with.
struct Answer {
  enum class Fault {
    none,
    unreadable,    ///< It is not math that the parser knows.
    incomplete,    ///< It is math with a part missing.
    inconsistent,  ///< It has a false chain, or offers alternatives.
  };

  /// Throws OverBudget.
  Answer(std::string_view written, Side side, const Question& question, Budget& budget);

  /// With no spaces and no layout. It decides where there are no meanings.
  std::string spelling;
  /// Its value, and one more at most if its spelling is ambiguous. Empty if it has a fault.
  std::vector<Expr> meanings;
  Fault fault = Fault::none;
};

/// A meaning of an answer, and the meaning of the reference that it equals.
struct Match {
  Expr given;
  Expr reference;
};

/// The likeliest first. Throws OverBudget.
std::vector<Match> matches(const Answer& given, const Answer& reference, Budget& budget);

/// Whether a remark only says an answer again, perhaps rounded.
bool is_restatement(std::string_view remark, std::string_view answer);

}  // namespace rollmark::math
