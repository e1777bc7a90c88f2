#pragma once

#include "model/model_config.h"
#include "model/settings.h"

namespace rollmark {

/// Reads the config.json of one `model_type`, with transformers' defaults for absent keys.
using Family = ModelConfig(const Settings& settings);

Family read_bert, read_deberta_v2, read_gemma2, read_gemma3, read_granite, read_llama, read_mistral,
    read_modernbert, read_olmo2, read_olmo3, read_phi3, read_qwen2, read_qwen3, read_qwen3_5,
    read_qwen3_moe, read_roberta, read_smollm3;

inline constexpr auto families = std::to_array<std::pair<std::string_view, Family*>>({
    {"bert", read_bert},
    {"deberta-v2", read_deberta_v2},
    {"gemma2", read_gemma2},
    {"gemma3", read_gemma3},
    {"gemma3_text", read_gemma3},
    {"granite", read_granite},
    {"llama", read_llama},
    {"mistral", read_mistral},
    {"modernbert", read_modernbert},
    {"olmo2", read_olmo2},
    {"olmo3", read_olmo3},
    {"phi3", read_phi3},
    {"qwen2", read_qwen2},
    {"qwen3", read_qwen3},
    {"qwen3_5", read_qwen3_5},
    {"qwen3_5_text", read_qwen3_5},
    {"qwen3_moe", read_qwen3_moe},
    {"roberta", read_roberta},
    {"smollm3", read_smollm3},
    {"xlm-roberta", read_roberta},
});

}  // namespace rollmark
