#pragma once

#include "model/model_config.h"

namespace rollmark {

class Settings;

/// Sets `config.rope` from a model's settings, and extends `config.max_context` by YaRN's factor.
void read_rope(const Settings& model, ModelConfig& config);

}  // namespace rollmark
