// The white-box features of arXiv 2402.03469, with the words of nltk 3.10.3's wordpunct tokenizer.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace rollmark {

struct TextFeatures {
  std::int64_t token_count = 0;
  double length_incentive = 0;
  double unique_trigram_ratio = 1;
};

TextFeatures text_features(std::string_view text);

/// What comes before the first role name, or the first sign of a run-on response.
std::string_view cut_at_roles(std::string_view text, std::span<const std::string> roles);

/// With one space for each run of white space, and none at the ends.
std::string with_single_spaces(std::string_view text);

}  // namespace rollmark
