// Passes over a whole vocabulary, for the sampler.
#pragma once

#include <span>

namespace rollmark::cpu {

/// Sums are kept for blocks of this many values, so that a draw scans only one of them.
inline constexpr std::size_t weight_block = 256;

/// The largest value, or NaN if there is a NaN.
float largest(std::span<const float> values);

/// weights[i] = exp((logits[i] - shift) * scale), where no logit is above `shift`.
/// Writes each block's sum, and returns the total.
double exponentiate(std::span<const float> logits, float shift, float scale, float* weights,
                    double* block_sums);

/// The same total, with nothing written.
double sum_of_exponentials(std::span<const float> logits, float shift, float scale);

/// Zeroes each weight whose key is below `floor`. `keys` may be the weights themselves.
/// Writes each block's sum, and returns the total.
double drop_below(std::span<const float> keys, float floor, float* weights, double* block_sums);

/// Room that the outputs below need after as many entries as there are values.
inline constexpr std::size_t spare_entries = 16;

/// Copies the values that reach `floor`, and returns how many there are.
std::size_t copy_at_least(std::span<const float> values, float floor, float* to);

struct Split {
  std::size_t above = 0;
  std::size_t below = 0;
  double sum_above = 0;
};

/// Copies the values above `pivot` to `above`, and moves those below it to the front.
/// `values` too needs the spare entries after it.
Split split_at(std::span<float> values, float pivot, float* above);

}  // namespace rollmark::cpu
