#pragma once

#include "eval/figures.h"
#include "eval/marked_row.h"

namespace rollmark {

/// How far a reward follows the length of a response, and not its label.
void add_length_figures(const Sample& sample, Figures& figures);

}  // namespace rollmark
