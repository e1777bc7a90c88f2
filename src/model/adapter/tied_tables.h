// An adapter on a model whose output layer is its embedding table.
#pragma once

#include "model/adapter/adapter_config.h"
#include "model/adapter/adapter_tensors.h"
#include "model/model_config.h"

namespace rollmark {

/// Prepares a tied model for the adapter's modules, as PEFT runs them unmerged: a table that was
/// only saved or resized serves both layers, while a trained copy or a LoRA serves just its own.
/// If the two layers will differ, the model is untied. A shared table is taken out of `modules`.
void prepare_tied_tables(const AdapterConfig& adapter,
                         std::map<std::string, AdaptedModule>& modules, ModelConfig& config,
                         Checkpoint& checkpoint);

}  // namespace rollmark
