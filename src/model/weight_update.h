// New weights for a decoder, from a trainer's memory.
#pragma once

#include <map>
#include <set>
#include <string>

#include "model/checkpoint.h"
#include "model/model_config.h"

namespace rollmark {

/// By the names that transformers gives them. Tensors that it lacks keep their saved values.
using WeightUpdate = std::map<std::string, StoredTensor>;

/// Throws if a tensor is not the model's, or has another shape.
Checkpoint updated(Checkpoint saved, const ModelConfig& config, const WeightUpdate& update);

/// The update's names. Throws if it lacks an `earlier` one, which would go back to its saved value.
std::set<std::string> names_replaced(const std::set<std::string>& earlier,
                                     const WeightUpdate& update, const ModelConfig& config);

}  // namespace rollmark
