#pragma once

#include "model/model_config.h"

namespace rollmark {

class Settings;

/// Adds one to `config.ropes`. Its first `turning` numbers of a head turn, or all if that is 0.
/// YaRN extends `config.max_context`, and LongRoPE sets `config.short_context`.
void add_rope(const Settings& model, ModelConfig& config, int turning = 0);

/// Adds the RoPE of the layers that see all tokens, and then that of those with a window. The bases
/// serve where the settings have none for that kind of layer.
void add_ropes_by_layer_type(const Settings& model, double full_base, double sliding_base,
                             ModelConfig& config);

/// How many numbers of a head turn, in a family that has `partial_rotary_factor`.
int turning_part(const Settings& model, int head_size, double default_factor);

}  // namespace rollmark
