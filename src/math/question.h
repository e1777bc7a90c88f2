#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "math/expr.h"

namespace rollmark::math {

/// What the grader reads in a prompt. It reads nothing until it is asked, which is seldom.
class Question {
 public:
  /// An empty prompt is not known. It must outlive this object.
  explicit Question(std::string_view prompt) : prompt_(prompt) {}

  bool is_known() const { return !prompt_.empty(); }
  std::string_view text() const { return prompt_; }

  /// Whether any of its formulas passes the test. Each is given as its `shape_of`.
  bool any_formula(const std::function<bool(const Expr&)>& test) const;

  /// The text after the last label such as "(B)" or "B.", up to the next label or the line's end.
  std::optional<std::string_view> option(char letter) const;

  /// The word after its last "how many", such as "meters". It may be empty.
  std::string counted() const;

 private:
  std::string_view prompt_;
};

}  // namespace rollmark::math
