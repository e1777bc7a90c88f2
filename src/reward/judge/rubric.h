#pragma once

#include <string>

#include "reward/judge/judge.h"

namespace rollmark {

/// The default questions. They end by saying how to answer, which depends on the method.
std::string default_rubric(JudgeMethod method);
std::string default_pair_rubric(JudgeMethod method);

/// The setting's own text if that has a placeholder, and otherwise the file that it names.
/// Throws if the rubric lacks one of the `required` placeholders.
std::optional<std::string> take_rubric(Spec& spec, const std::string& key,
                                       std::initializer_list<std::string_view> required,
                                       Models& models);

}  // namespace rollmark
