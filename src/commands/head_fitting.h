#pragma once

#include "commands/head_examples.h"

namespace rollmark {

/// A fifth of the problems are held out. A fifth of the rest choose the penalty and the pooling,
/// and then join it.
enum class Part { held_out, tuning, training };

/// A data set's rows, and the part that each is in.
struct SplitRows {
  const LabelledSet& rows;
  std::vector<Part> parts;
  /// An example is the difference of two responses' states.
  bool is_pairs;
};

struct FittedHead {
  /// Which of the ways to read the model it uses.
  std::size_t way;
  double penalty;
  LinearModel model;
  /// Without the kind and the pooling.
  FitSummary summary;
};

/// Takes the way that best ranks the examples within a problem, and in a tie the later one.
FittedHead fit_best_head(const SplitRows& split, std::span<const ExamplesByRow> ways,
                         const std::stop_token& stop);

}  // namespace rollmark
