// How a text with no marked answer ends.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rollmark::math {

struct Closing {
  std::string value;
  /// It has "so" or the like.
  bool concludes = false;
  /// It comes just after "that was wrong" or the like.
  bool corrects = false;
};

/// What the text's last sentences assert. Nothing if it breaks off, or ends in doubt.
std::optional<Closing> closing_value(std::string_view text);

}  // namespace rollmark::math
