#pragma once

#include "model/model_config.h"
#include "model/settings.h"

namespace rollmark {

/// Reads the config.json of one `model_type`, with transformers' defaults for absent keys.
using Family = ModelConfig(const Settings& settings);

Family read_bert, read_llama, read_mistral, read_qwen2, read_qwen3;

inline constexpr auto families = std::to_array<std::pair<std::string_view, Family*>>({
    {"bert", read_bert},
    {"llama", read_llama},
    {"mistral", read_mistral},
    {"qwen2", read_qwen2},
    {"qwen3", read_qwen3},
});

}  // namespace rollmark
