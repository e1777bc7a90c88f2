#include "device/torch/weights.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/rms_norm.h>
#include <ATen/ops/silu.h>

#include <algorithm>

namespace rollmark::libtorch {
namespace {

RelativeHeads project(const Place& place, const RelativePositions& relative, const Linear& layer,
                      int head_size) {
  Tensor table = place.in_f32().load(relative.table);
  if (relative.norm) table = Norm(place, *relative.norm)(table);
  const auto parts = layer(table.to(place.dtype))
                         .view({relative.table.rows, 3, -1, head_size})
                         .permute({1, 2, 0, 3})
                         .unbind();
  return {parts[0].contiguous(), parts[1].contiguous(), place.upload(relative.rows).to(at::kLong)};
}

}  // namespace

EmbeddingWeights::EmbeddingWeights(const Place& place, const ModelShape& shape,
                                   const EmbeddingBlock& block)
    : scale(block.scale) {
  // Tables that are added up stay exact.
  const Place tables = block.is_sum() ? place.in_f32() : place;
  tokens = tables.load(block.tokens);
  if (block.segments) segments = tables.load(*block.segments);
  if (block.positions) positions = tables.load(*block.positions);
  if (shape.ropes.empty()) return;
  std::vector<float> usual;
  std::vector<float> when_long;
  std::vector<float> scales;
  for (const Rope& rope : shape.ropes) {
    std::ranges::copy(rope.frequencies, std::back_inserter(usual));
    std::ranges::copy(rope.long_frequencies, std::back_inserter(when_long));
    for (std::size_t i = 0; i < rope.frequencies.size(); ++i) scales.push_back(rope.scale_of(i));
  }
  const std::int64_t count = std::ssize(shape.ropes);
  frequencies = at::cat({place.upload(usual), place.upload(when_long)}).view({2, count, -1});
  if (std::ranges::count(scales, 1.0F) < std::ssize(scales))
    rope_scales = place.upload(scales).view({count, -1});
}

Norm::Norm(const Place& place, const NormBlock& block)
    : weight(place.in_f32().load_vector(block.weight).add_(block.offset)), epsilon(block.epsilon) {
  if (block.bias) bias = place.in_f32().load_vector(*block.bias);
}

Tensor Norm::operator()(const Tensor& rows) const {
  if (!bias.defined()) return at::rms_norm(rows, {rows.size(-1)}, weight, epsilon);
  return at::layer_norm(rows, {rows.size(-1)}, weight, bias, epsilon);
}

ResultWeights::ResultWeights(const Place& place, const BlockResult& block) : scale(block.scale) {
  if (block.norm) norm.emplace(place, *block.norm);
}

AttentionWeights::AttentionWeights(const Place& place, const ModelShape& shape,
                                   const AttentionBlock& block)
    : query_key_value(place, {&block.query, &block.key, &block.value}),
      output(place, {&block.output}),
      form(block.form),
      rope(block.rope),
      result(place, block.result) {
  if (block.gate) gate = Linear(place, {&*block.gate});
  if (block.relative) relative = project(place, *block.relative, query_key_value, shape.head_size);
  if (!block.query_norm || !block.key_norm) return;
  const Norm of_queries(place, *block.query_norm);
  const Norm of_keys(place, *block.key_norm);
  if (of_queries.weight.numel() > shape.head_size) {
    projection_norms = {of_queries, of_keys};
    return;
  }
  head_norms = at::cat({of_queries.weight.expand({shape.query_heads, -1}),
                        of_keys.weight.expand({shape.kv_heads, -1})});
  epsilon = of_queries.epsilon;
}

FeedForwardWeights::FeedForwardWeights(const Place& place, const FeedForwardBlock& block)
    : is_gated(block.gate.has_value()),
      nonlinearity(block.nonlinearity),
      up(block.gate ? Linear(place, {&*block.gate, &block.up}) : Linear(place, {&block.up})),
      down(place, {&block.down}),
      result(place, block.result) {}

void FeedForwardWeights::activate(const Tensor& inner, Tensor out) const {
  const Tensor first = inner.narrow(1, 0, out.size(1));
  if (is_gated && nonlinearity == Nonlinearity::silu) {
    at::silu_out(out, first);
  } else {
    at::gelu_out(out, first, nonlinearity == Nonlinearity::gelu_tanh ? "tanh" : "none");
  }
  if (is_gated) out.mul_(inner.slice(1, out.size(1)));
}

}  // namespace rollmark::libtorch
