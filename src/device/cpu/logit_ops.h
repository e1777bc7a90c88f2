// Passes over a whole vocabulary, for the sampler.
#pragma once

#include <span>

namespace rollmark::cpu {

/// Sums are kept for blocks of this many values, so that a draw scans only one of them.
inline constexpr std::size_t weight_block = 256;

/// The largest value, or NaN if there is a NaN.
float largest(std::span<const float> values);

/// weights[i] = exp((logits[i] - shift) * scale), where no logit is above `shift`.
/// Returns their sum.
double exponentiate(std::span<const float> logits, float shift, float scale, float* weights);

/// Zeroes each weight whose key is below `floor`. `keys` may be the weights themselves.
/// Writes each block's sum, and returns the total.
double drop_below(std::span<const float> keys, float floor, float* weights, double* block_sums);

/// Copies the values that reach `floor`, and returns how many there are. `to` must have room
/// for all the values.
std::size_t copy_at_least(std::span<const float> values, float floor, float* to);

}  // namespace rollmark::cpu
