#pragma once

#include "base/spec.h"
#include "reward/models.h"

namespace rollmark {

/// Which of a classifier's outputs is the score.
struct LabelChoice {
  int outputs = 1;
  int index = 0;
  /// Otherwise it is the logit.
  bool is_probability = false;

  double operator()(const std::vector<double>& logits) const;
};

/// Takes `label=` and `probability=`, for the model's last `layer`.
LabelChoice take_label(Spec& spec, const Model& model, const std::string& layer);

}  // namespace rollmark
