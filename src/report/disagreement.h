#pragma once

#include <cstddef>
#include <vector>

namespace rollmark {

/// Of each text of such a row, a page shows this many.
inline constexpr std::size_t most_disputed_bytes = 2000;

/// One reward's value for each row. NaN where it has none.
using RewardColumn = std::vector<double>;

/// Up to 20 rows, on which the columns lie furthest apart; first those on which they have opposite
/// signs. Each column is scaled to a root mean square of 1: around its mean or, if `are_margins`,
/// around 0.
std::vector<std::size_t> most_disputed(std::vector<RewardColumn> columns, bool are_margins);

}  // namespace rollmark
