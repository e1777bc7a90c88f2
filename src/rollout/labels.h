#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rollmark {

enum class LabelLayout {
  preferences,  ///< Several responses, each with a number. Higher is better.
  outcomes,     ///< One response, right or wrong.
  steps,        ///< One response in steps, each right or wrong.
};

/// What a row of labelled data says, without its texts.
struct RowLabels {
  LabelLayout layout = LabelLayout::preferences;
  std::string id{};
  std::string subset{};
  /// Equal for the rows of one prompt.
  std::uint64_t prompt_key = 0;
  /// One for each response. Right and chosen are 1, wrong and rejected 0.
  std::vector<double> labels{};
  /// Of each response, in characters.
  std::vector<double> lengths{};
  /// From the first step on. Later steps may have no label.
  std::vector<bool> steps_right{};
  /// `chosen` is a list, as in RewardBench 2.
  bool has_chosen_list = false;
  /// See `DrawRecord`.
  int stands_for = 1;
};

}  // namespace rollmark
