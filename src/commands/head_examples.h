#pragma once

#include "io/labelled_set.h"
#include "metrics/linear_fit.h"
#include "reward/models/head_input.h"
#include "rollmark/runner.h"

namespace rollmark {

HeadKind head_kind_for(LabelLayout layout);

/// The labels of a row's examples. A pair counts as true, with the better response first.
std::vector<bool> example_labels(const RowLabels& labels);

/// Runs the model on each row, and gives the row's examples: states, or their differences for
/// pairs.
std::vector<std::vector<Example>> read_examples(const LabelledSet& rows, const HeadInput& input,
                                                const RunObserver& observer,
                                                const std::stop_token& stop);

}  // namespace rollmark
