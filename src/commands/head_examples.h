#pragma once

#include "io/labelled_set.h"
#include "metrics/linear_fit.h"
#include "reward/models/head_input.h"
#include "rollmark/runner.h"

namespace rollmark {

HeadKind head_kind_for(LabelLayout layout);

/// The labels of a row's examples. A pair counts as true, with the better response first.
std::vector<bool> example_labels(const RowLabels& labels);

using ExamplesByRow = std::vector<std::vector<Example>>;

/// For each way to read the model, the examples of each row.
std::vector<ExamplesByRow> read_examples(const LabelledSet& rows, std::span<const HeadInput> inputs,
                                         const RunObserver& observer, const std::stop_token& stop);

}  // namespace rollmark
