// Whether step scores find the first wrong step: the first one that scores below a threshold.
#pragma once

#include "eval/figures.h"
#include "eval/marked_row.h"

namespace rollmark {

/// ProcessBench's score at the threshold, at the best one, and at one chosen on other prompts.
void add_process_figures(const Sample& sample, double threshold, Figures& figures);

}  // namespace rollmark
