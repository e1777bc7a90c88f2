// The operations of sampler.py.
#pragma once

#include "device/torch/kernels/kernels.h"
#include "device/torch/upload.h"

namespace rollmark::libtorch {

/// One draw, as eight words of the upload.
struct DrawRequest {
  explicit DrawRequest(const LogitsRequest& wanted, int vocabulary_size);

  std::int32_t row;
  std::int32_t logprob_kind;
  /// The vocabulary's size if there is no limit.
  std::int32_t top_k;
  /// One over the temperature, or 0 for the likeliest token.
  float scale;
  float top_p;
  float min_p;
  /// Their sum is the uniform number, to 48 bits.
  float uniform_high;
  float uniform_low;

  void append_to(Upload::Words& words) const;
};

/// For each request and each chunk of its logits: the best logit, and the sums of the weights
/// relative to it, at a temperature of 1 and at the request's.
struct Summarise {
  static constexpr int chunk_tokens = 2048;

  /// f32.
  Tensor logits;
  /// The words of a DrawRequest for each row of `summaries`.
  Tensor requests;
  /// f32.
  Tensor summaries;

  static std::array<std::int64_t, 3> sizes_for(int requests, int vocabulary_size) {
    return {requests, divide_up(vocabulary_size, chunk_tokens), 3};
  }

  static std::string name() { return "summarise"; }
  Launch launch(const CompiledKernel& kernel) const;
  void twin() const;
};

/// Draws as the CPU's sampler does, but for processors.
struct Sample {
  /// It has run.
  Summarise given;
  /// f32. Each row has the token, its log-probability, and the likeliest token's. A float holds any
  /// id exactly, since a vocabulary has at most 2^24.
  Tensor out;

  /// The kernel takes as many chunks as a chunk has tokens, so 4 million tokens.
  std::string name() const {
    return given.summaries.size(1) <= Summarise::chunk_tokens ? "sample" : "sample_huge";
  }
  Launch launch(const CompiledKernel& kernel) const;
  void twin() const;
};

void check_sampler_kernels(Kernels& kernels);

}  // namespace rollmark::libtorch
