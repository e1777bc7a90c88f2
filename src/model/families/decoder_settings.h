// What the decoders' config.json files have in common.
#pragma once

#include "model/families/families.h"

namespace rollmark {

inline constexpr int most_width = 1 << 18;
inline constexpr int most_heads = 1 << 10;

/// Those of the text model, also where it is part of one that sees images.
Settings text_settings(const Settings& settings);

/// All but the RoPE and the blocks.
ModelConfig read_decoder(const Settings& settings);

Nonlinearity read_nonlinearity(const Settings& settings, const char* key);

/// For each layer, whether `layer_types` calls it `kind` rather than "full_attention". Without that
/// key, `by_default` decides.
std::vector<bool> layers_of_kind(const Settings& settings, int layers, std::string_view kind,
                                 const std::function<bool(int layer)>& by_default);

/// For each layer, `sliding_window` or 0.
std::vector<int> read_windows(const Settings& settings, int layers,
                              const std::function<bool(int layer)>& slides_by_default);

}  // namespace rollmark
