// The names and shapes of each family's tensors.
#pragma once

#include <string>

#include "device/model_data.h"
#include "model/checkpoint.h"

namespace rollmark {

/// These throw unless the checkpoint is that of the config. It must outlive the result.
DecoderTensors find_tensors(const DecoderConfig& config, const Checkpoint& checkpoint);
EncoderTensors find_tensors(const EncoderConfig& config, const Checkpoint& checkpoint);

/// For after a load: throws if one of the model's tensors was overwritten meanwhile.
template <typename Config>
void refuse_changed_tensors(const Config& config, const Checkpoint& checkpoint) {
  find_tensors(config, checkpoint);
}

/// The name of the output layer's weights, without ".weight".
std::string output_layer_name(const DecoderConfig& config, const Checkpoint& checkpoint);

}  // namespace rollmark
