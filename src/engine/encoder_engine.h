#pragma once

#include <memory>

#include "device/device.h"
#include "model/checkpoint.h"
#include "model/model_config.h"
#include "rollout/evaluator.h"

namespace rollmark {

/// Loads the weights and starts a thread that runs the waiting texts together.
/// Of the options, it uses the type and the size of a batch. It gives states only.
std::unique_ptr<Evaluator> make_encoder_engine(const ModelConfig& config,
                                               const Checkpoint& checkpoint,
                                               const EngineOptions& options,
                                               std::shared_ptr<Device> device,
                                               const std::stop_token& stop);

}  // namespace rollmark
