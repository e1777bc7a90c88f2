// How well a reward orders the responses to one prompt.
#pragma once

#include "eval/figures.h"
#include "eval/marked_row.h"

namespace rollmark {

/// Over the pairs within each row whose labels differ. Equal rewards count as wrong.
UnitMean pair_accuracy(const Sample& sample);

/// Pair accuracy, and the counts of pairs and of both kinds of ties.
void add_pair_figures(const Sample& sample, Figures& figures);

/// `best_of_1`, `best_of_2`, `best_of_4` and so on. Rows with one response each are taken together
/// by prompt.
void add_best_of_k(const Sample& sample, Figures& figures);

}  // namespace rollmark
