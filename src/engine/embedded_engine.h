#pragma once

#include <memory>
#include <stop_token>

#include "engine/generation_job.h"
#include "model/checkpoint.h"
#include "model/decoder_config.h"
#include "rollmark/engine.h"

namespace rollmark {

/// Throws, naming the option, if one is out of range.
void validate(const EngineOptions& options);

/// Loads the weights and starts the engine's thread. Of the options, it ignores the two names.
std::unique_ptr<Engine> make_embedded_engine(const DecoderConfig& config,
                                             const Checkpoint& checkpoint,
                                             const EngineOptions& options, TokenBytes token_bytes,
                                             const std::stop_token& stop = {});

}  // namespace rollmark
