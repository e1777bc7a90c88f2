#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "math/expr.h"

namespace rollmark::math {

struct Unit {
  /// The power of each base unit. Units convert only where these are equal.
  std::map<std::string, int> dimension;
  /// Its size in base units.
  Expr size;
};

/// Whether a word names a unit. Letter case matters only for a single letter.
bool is_unit_word(std::string_view word);

/// The factor that "million" and its like stand for, as a decimal.
std::optional<std::string_view> scale_of(std::string_view word);

/// Reads words with spaces between them, such as "km / h" or "cm ^2". Words after the unit are
/// ignored. Nothing if the first ones are not a known unit, as "apples" is not.
std::optional<Unit> read_unit(std::string_view words);

}  // namespace rollmark::math
