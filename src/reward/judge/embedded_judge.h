#pragma once

#include <memory>
#include <string_view>

#include "reward/judge/judge.h"

namespace rollmark {

/// Unless `reply_start` is empty, the label follows it and a space. The method `free` ignores it.
std::unique_ptr<Judge> make_embedded_judge(JudgeOptions options, std::string_view reply_start,
                                           Spec& spec, Models& models);

}  // namespace rollmark
