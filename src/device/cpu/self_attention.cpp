#include "device/cpu/self_attention.h"

#include <cmath>

#include "device/dtype.h"

namespace rollmark::cpu {

SelfAttention::Weights::Weights(const AttentionBlock& block, Products& products)
    : query_key_value(products, stacked({read_rows(block.query), read_rows(block.key),
                                         read_rows(block.value)})),
      output(products, read_rows(block.output)),
      query_norm(block.query_norm),
      key_norm(block.key_norm),
      window(block.window) {}

SelfAttention::SelfAttention(const ModelShape& shape, Dtype dtype, Products& products)
    : shape_(shape),
      pool_(products.pool()),
      cache_({.layers = shape.is_causal ? shape.layers : 1,
              .heads = shape.kv_heads,
              .head_size = shape.head_size,
              .dtype = shape.is_causal ? unquantised(dtype) : Dtype::f32}),
      attention_(pool_, cache_, shape.query_heads),
      attended_(products.precision().input) {}

void SelfAttention::prepare(const Batch& batch, std::span<const BatchRow> rows) {
  cache_.prepare(batch, pool_);
  rows_ = rows;
  if (!shape_.rope.frequencies.empty()) find_angles();
  if (shape_.is_causal) return;
  viewpoints_.clear();
  for (const Span& span : batch.spans) {
    const BatchRow last{.position = static_cast<int>(span.tokens.size()) - 1, .pages = span.pages};
    viewpoints_.insert(viewpoints_.end(), span.tokens.size(), last);
  }
}

void SelfAttention::add_to(Matrix& state, Activations& input, const Weights& weights, int layer) {
  if (!shape_.is_causal) layer = 0;
  weights.query_key_value.apply(input, query_key_value_);
  rotate_and_store(weights, layer);
  attention_.apply(shape_.is_causal ? rows_ : viewpoints_, layer, weights.window, query_key_value_,
                   attended_);
  weights.output.add_to(attended_, state);
}

void SelfAttention::find_angles() {
  const int half = shape_.head_size / 2;
  const Rope& rope = shape_.rope;
  angles_.resize(static_cast<int>(rows_.size()), shape_.head_size);
  for_each_row(pool_, angles_.rows(), [&](int index) {
    float* angles = angles_.row(index);
    for (int pair = 0; pair < half; ++pair) {
      const float angle = static_cast<float>(rows_[index].position) * rope.frequencies[pair];
      angles[pair] = std::cos(angle) * rope.scale;
      angles[half + pair] = std::sin(angle) * rope.scale;
    }
  });
}

// In attention's order, head by head, so that a thread mostly reads what it has stored.
void SelfAttention::rotate_and_store(const Weights& weights, int layer) {
  const int count = static_cast<int>(rows_.size());
  for_each_row(pool_, shape_.kv_heads * count, [&](int task) {
    const int head = task / count;
    const int index = task % count;
    if (index + 1 < count && rows_[index + 1].pages.data() != rows_[index].pages.data())
      cache_.prefetch_slot(rows_[index + 1], layer, head);
    if (!shape_.rope.frequencies.empty()) rotate_group(index, head, weights);
    if (!rows_[index].store) return;
    const int key = shape_.query_heads + head;
    cache_.store(rows_[index], layer, head, head_at(index, key),
                 head_at(index, key + shape_.kv_heads));
  });
}

void SelfAttention::rotate_group(int row, int kv_head, const Weights& weights) {
  const int half = shape_.head_size / 2;
  const auto turn = [&](float* head, const std::optional<Norm>& norm) {
    if (norm) norm->apply(head, head);
    rotate(head, angles_.row(row), angles_.row(row) + half, half);
  };
  const int group = shape_.query_heads / shape_.kv_heads;
  for (int i = 0; i < group; ++i) turn(head_at(row, kv_head * group + i), weights.query_norm);
  turn(head_at(row, shape_.query_heads + kv_head), weights.key_norm);
}

float* SelfAttention::head_at(int row, std::ptrdiff_t head) {
  return query_key_value_.row(row) + head * shape_.head_size;
}

}  // namespace rollmark::cpu
