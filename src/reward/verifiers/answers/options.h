// The options of a multiple-choice question.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reward/verifiers/task_row.h"

namespace rollmark {

/// Their texts, for the letters from A on.
using ChoiceOptions = std::vector<std::string>;

inline constexpr std::size_t most_options = 26;

/// From the row's `options` or `choices`. Empty unless that holds two or more.
ChoiceOptions options_of(const TaskRow& row);

/// From the prompt's last list whose items start with "A.", "(A)" or the like.
ChoiceOptions options_in_prompt(const std::string& prompt);

/// The letter that the group's reference stands for. Throws if it is no option's.
char right_option(const Group& group);

/// The one option that has this text, however it is spelled.
std::optional<char> option_with_text(std::string_view text, const ChoiceOptions& options);

}  // namespace rollmark
