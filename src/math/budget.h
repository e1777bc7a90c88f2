#pragma once

#include <cstdint>
#include <exception>

namespace rollmark::math {

/// Thrown when an answer needs more work than it may have. It never leaves the grader.
struct OverBudget : std::exception {};

/// Counts work in operations, not seconds, so that a verdict does not depend on the machine.
/// One operation is about one addition of two small numbers.
class Budget {
 public:
  /// Call it before the work, not after.
  void spend(std::int64_t operations) {
    left_ -= operations;
    if (left_ < 0) throw OverBudget();
  }

 private:
  std::int64_t left_ = 200'000;
};

}  // namespace rollmark::math
