// The lettered options of a multiple-choice question.
#pragma once

#include <string>
#include <string_view>
#include <vector>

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

}  // namespace rollmark::math
