// Words beside a number: those that only say what it counts, and those that change it.
#pragma once

#include <string_view>

namespace rollmark::math {

/// Whether the words after a number leave its value alone, as "square feet" and "red apples" do.
/// They have spaces between them.
bool is_label(std::string_view words);

/// A word in lower case that makes another number of the one before it: tenths, dozens, doubled.
bool scales_amount(std::string_view word);

/// "not", "never", "isn't" and their like, in lower case.
bool is_negation(std::string_view word);

/// A verb that finds fault with its subject, in lower case: fails, overcounts.
bool is_objection(std::string_view word);

/// "wrong", "impossible" and their like, in lower case.
bool is_disapproval(std::string_view word);

}  // namespace rollmark::math
