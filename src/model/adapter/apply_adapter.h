#pragma once

#include "model/adapter/adapter_config.h"
#include "model/model_config.h"

namespace rollmark {

/// Turns a base's config and checkpoint into those of the model with the adapter in `weights`.
/// Nothing is merged until a tensor is read. Throws for a tensor that does not fit the base.
void apply_adapter(const AdapterConfig& adapter, const std::filesystem::path& weights,
                   ModelConfig& config, Checkpoint& checkpoint);

}  // namespace rollmark
