#pragma once

#include <filesystem>

#include "device/model_data.h"

namespace rollmark {

/// Reads config.json. Refuses whatever the encoder would not compute as transformers does.
EncoderConfig read_encoder_config(const std::filesystem::path& folder);

}  // namespace rollmark
