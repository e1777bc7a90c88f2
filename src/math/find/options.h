// The lettered options of a multiple-choice question.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "math/find/prose.h"

namespace rollmark::math {

/// Such as "(B)", "B)", "B." or "B:", with something after it.
struct OptionLabel {
  /// In upper case.
  char letter;
  std::size_t start;
  std::size_t end;
};

std::vector<OptionLabel> option_labels(std::string_view text);

/// With a question in the place of each list of options, since to recite them chooses none.
std::string without_option_lists(std::string_view text);

/// "(C) 15" for the value 15, if "which is option C" or the like follows it.
std::string with_option_after(std::string value, Pieces after);

}  // namespace rollmark::math
