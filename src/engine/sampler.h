#pragma once

#include <span>
#include <vector>

#include "device/device.h"

namespace rollmark {

[[noreturn]] void refuse_broken_logits();

/// The uniform numbers that give one token.
struct UniformRange {
  double low = 0;
  double high = 0;

  bool contains(double uniform) const { return low <= uniform && uniform < high; }
};

/// Picks the next token in a few passes over the logits, without sorting them. It holds only
/// scratch space: one for each thread.
class Sampler {
 public:
  /// `uniform`, in [0, 1), decides the draw. Throws if the logits are not numbers, or if the
  /// processors leave no token.
  Draw sample(std::span<const float> logits, const SamplingOptions& options,
              std::span<const Token> generated, double uniform);

  /// Any number in it would have given the last sample's draw.
  UniformRange last_range() const { return last_range_; }

  /// The raw log-probability of the likeliest token. NaN if the logits are not numbers.
  float best_logprob(std::span<const float> logits);

 private:
  std::span<const float> process(std::span<const float> logits, const SamplingOptions& options,
                                 std::span<const Token> generated);
  double filter(std::span<const float> logits, double total, const SamplingOptions& options);
  float top_k_floor(std::span<const float> logits, int k);
  float top_p_floor(double total, double p);
  Token pick(double uniform, double total);

  UniformRange last_range_;
  std::vector<float> processed_;
  /// Each token's probability over that of the likeliest.
  std::vector<float> weights_;
  std::vector<double> block_sums_;
  std::vector<float> candidates_;
  std::vector<float> other_candidates_;
};

}  // namespace rollmark
