#include "device/torch/full_attention.h"

#include <ATen/SDPBackend.h>
#include <ATen/ops/_fused_sdp_choice.h>
#include <ATen/ops/_scaled_dot_product_efficient_attention.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/scaled_dot_product_attention.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <limits>

namespace rollmark::libtorch {
namespace {

/// Fused attention on batch x heads x rows x size. `bias` is added to the scores of each head, and
/// its last dimension is a multiple of 16.
Tensor attend(const Tensor& queries, const Tensor& keys, const Tensor& values, const Tensor& bias,
              double scale) {
  const Tensor whole_bias =
      bias.expand({queries.size(0), queries.size(1), queries.size(2), keys.size(2)});
  // Left to itself, PyTorch may pick cuDNN, which compiles a kernel for each new shape.
  constexpr auto cudnn = static_cast<std::int64_t>(at::SDPBackend::cudnn_attention);
  if (at::_fused_sdp_choice(queries, keys, values, whole_bias) == cudnn) {
    return std::get<0>(at::_scaled_dot_product_efficient_attention(
        queries, keys, values, whole_bias,
        /*compute_log_sumexp=*/false, /*dropout_p=*/0, /*is_causal=*/false, scale));
  }
  return at::scaled_dot_product_attention(queries, keys, values, whole_bias, /*dropout_p=*/0,
                                          /*is_causal=*/false, scale);
}

Tensor bias_of(const Tensor& is_seen, const Place& place) {
  return at::zeros(is_seen.sizes(), place.options())
      .masked_fill_(is_seen.logical_not(), -std::numeric_limits<double>::infinity());
}

Tensor relative_scores(const Tensor& queries, const Tensor& keys, const RelativeHeads& relative,
                       const Tensor& distances) {
  // Padding may lie further away than any token.
  const std::int64_t reach = relative.rows.size(0) / 2;
  const Tensor rows = relative.rows.take(distances.clamp(-reach, reach).add_(reach))
                          .expand({queries.size(0), queries.size(1), -1, -1});
  const Tensor of_keys = keys.matmul(relative.queries.mT()).gather(3, rows.mT()).mT();
  return queries.matmul(relative.keys.mT()).gather(3, rows).add_(of_keys);
}

}  // namespace

FullAttention::FullAttention(const Batch& batch, Upload& upload) {
  for (const Span& span : batch.spans)
    length_ = std::max(length_, round_up(static_cast<int>(span.tokens.size()), 16));
  Upload::Words places;
  Upload::Words padded;
  for (const Span& span : batch.spans) {
    for (std::size_t i = 0; i < span.tokens.size(); ++i) {
      padded.push_back(static_cast<int>(places.size()));
      places.push_back(static_cast<int>(padded.size()) - 1);
    }
    // Negative: padding, which repeats the span's last row.
    padded.insert(padded.end(), length_ - span.tokens.size(), -static_cast<int>(places.size()));
  }
  places_section_ = upload.add(places);
  padded_section_ = upload.add(padded);
}

void FullAttention::prepare(const Tensor& uploaded, const Place& place) {
  places_ = places_section_.in(uploaded);
  const Tensor marked = padded_section_.in(uploaded);
  rows_ = marked.maximum(marked.bitwise_not());
  bias_ = bias_of(marked.ge(0), place).view({-1, 1, 1, length_});
}

Tensor FullAttention::distances() const {
  const Tensor places = at::arange(length_, bias_.options().dtype(at::kLong));
  return places.unsqueeze(1).sub(places);
}

// A row of padding keeps all keys, since a row with none would not be numbers.
Tensor FullAttention::bias_for(int window) const {
  if (window == 0) return bias_;
  const Tensor is_far = distances().abs_().ge(window).logical_and(bias_.mT().eq(0));
  return bias_.expand_as(is_far).masked_fill(is_far, -std::numeric_limits<double>::infinity());
}

Tensor FullAttention::apply(const Tensor& heads, const AttentionWeights& weights) const {
  const auto parts = heads.index_select(0, rows_)
                         .view({bias_.size(0), bias_.size(3), 3, -1, heads.size(2)})
                         .permute({2, 0, 3, 1, 4})
                         .unbind();
  Tensor bias = bias_for(weights.form.window);
  if (weights.relative) {
    const Tensor scores = relative_scores(parts[0], parts[1], *weights.relative, distances());
    bias = scores.mul_(weights.form.scale).add_(bias);
  }
  const Tensor attended = attend(parts[0], parts[1], parts[2], bias, weights.form.scale);
  return attended.transpose(1, 2).reshape({rows_.size(0), -1}).index_select(0, places_);
}

}  // namespace rollmark::libtorch
