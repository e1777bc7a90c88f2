#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "device/model_data.h"

namespace rollmark {

/// Reads config.json, in the layout of transformers 4 or 5, and the end tokens of
/// generation_config.json. Refuses whatever the decoder would not compute as transformers does.
DecoderConfig read_decoder_config(const std::filesystem::path& folder);

/// Stands for a vocabulary or a context that nothing states.
inline constexpr int unknown_size = 1 << 24;

/// What a model of any family says of itself, where it does.
struct ModelOutline {
  std::optional<int> vocabulary_size;
  std::optional<int> max_context;
  std::vector<Token> end_tokens;
};

ModelOutline read_outline(const std::filesystem::path& folder);

}  // namespace rollmark
