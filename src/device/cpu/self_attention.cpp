#include "device/cpu/self_attention.h"

#include <cmath>

#include "device/cpu/tile_grid.h"
#include "device/dtype.h"

namespace rollmark::cpu {
namespace {

WeightRows projections_of(const AttentionBlock& block) {
  std::vector parts{read_rows(block.query), read_rows(block.key), read_rows(block.value)};
  if (block.gate) parts.push_back(read_rows(*block.gate));
  return stacked(parts);
}

RelativeHeads project(const RelativePositions& relative, const Linear& layer, Dtype input_type,
                      Dtype operands) {
  std::vector<float> table = all_floats(relative.table);
  const std::optional<Norm> norm(relative.norm);
  Activations input(input_type);
  input.resize(relative.table.rows, relative.table.columns);
  for (int index = 0; index < input.rows(); ++index) {
    float* row = &table[static_cast<std::size_t>(index) * relative.table.columns];
    if (norm) norm->apply(row, row);
    input.put_row(index, row);
  }
  Matrix projected;
  layer.apply(input, projected);
  return {projected, relative.rows, operands};
}

}  // namespace

SelfAttention::Weights::Weights(const AttentionBlock& block, Products& products, Dtype operands)
    : query_key_value(products, projections_of(block)),
      output(products, read_rows(block.output)),
      query_norm(block.query_norm),
      key_norm(block.key_norm),
      has_gate(block.gate.has_value()),
      form(block.form),
      rope(block.rope) {
  if (block.relative)
    relative = project(*block.relative, query_key_value, products.precision().input, operands);
}

SelfAttention::SelfAttention(const ModelShape& shape, Dtype dtype, Products& products)
    : shape_(shape),
      pool_(products.pool()),
      cache_({.layers = shape.attention_layers(),
              .heads = shape.kv_heads,
              .head_size = shape.head_size,
              .dtype = unquantised(dtype)}),
      attention_(pool_, cache_, shape.query_heads),
      full_attention_(shape, operand_dtype(), pool_),
      angles_(shape.ropes.size()),
      attended_(products.precision().input) {}

void SelfAttention::prepare(const Batch& batch, std::span<const BatchRow> rows) {
  shape_.is_causal ? cache_.prepare(batch, pool_) : full_attention_.prepare(batch);
  rows_ = rows;
  for (std::size_t i = 0; i < angles_.size(); ++i) find_angles(shape_.ropes[i], angles_[i]);
}

void SelfAttention::add_to(Matrix& state, Activations& input, const Weights& weights, int layer) {
  weights.query_key_value.apply(input, query_key_value_);
  normalise_projections(weights);
  if (!angles_.empty()) rotate_and_store(weights, layer);
  if (shape_.is_causal) {
    AttentionLayer how{.layer = layer, .form = weights.form};
    if (weights.has_gate)
      how.first_gate = (shape_.query_heads + 2 * shape_.kv_heads) * shape_.head_size;
    attention_.apply(rows_, how, query_key_value_, attended_);
  } else {
    const RelativeHeads* relative = weights.relative ? &*weights.relative : nullptr;
    full_attention_.apply({weights.form, relative}, query_key_value_, attended_);
  }
  weights.output.add_to(attended_, state);
}

void SelfAttention::find_angles(const Rope& rope, Matrix& angles) {
  const int half = shape_.head_size / 2;
  angles.resize(static_cast<int>(rows_.size()), shape_.head_size);
  for_each_row(pool_, angles.rows(), [&](int index) {
    const BatchRow& row = rows_[index];
    const std::vector<float>& frequencies = row.is_long ? rope.long_frequencies : rope.frequencies;
    float* waves = angles.row(index);
    for (int pair = 0; pair < half; ++pair) {
      const float angle = static_cast<float>(row.position) * frequencies[pair];
      waves[pair] = std::cos(angle) * rope.scale_of(pair);
      waves[half + pair] = std::sin(angle) * rope.scale_of(pair);
    }
  });
}

/// Norms of single heads wait until the heads are rotated.
void SelfAttention::normalise_projections(const Weights& weights) {
  if (!weights.query_norm || !weights.key_norm || weights.query_norm->size() == shape_.head_size)
    return;
  for_each_row(pool_, query_key_value_.rows(), [&](int row) {
    weights.query_norm->apply(head_at(row, 0), head_at(row, 0));
    weights.key_norm->apply(head_at(row, shape_.query_heads), head_at(row, shape_.query_heads));
  });
}

// In attention's order, so that a thread mostly reads what it has stored.
void SelfAttention::rotate_and_store(const Weights& weights, int layer) {
  constexpr int rows_each = 8;
  const TileGrid grid(pool_, static_cast<int>(rows_.size()), rows_each);
  grid.run(shape_.kv_heads, [&](const Tile& tile, int /*worker*/) {
    for (int row = tile.first_row; row < tile.first_row + tile.rows; ++row) {
      rotate_group(row, tile.column, weights);
      if (shape_.is_causal) store(row, layer, tile.column);
    }
  });
}

void SelfAttention::store(int row, int layer, int kv_head) {
  constexpr int rows_ahead = 2;
  const int later = row + rows_ahead;
  if (later < std::ssize(rows_) && rows_[later].pages.data() != rows_[later - 1].pages.data())
    cache_.prefetch_slot(rows_[later], layer, kv_head);
  if (!rows_[row].store) return;
  const int key = shape_.query_heads + kv_head;
  cache_.store(rows_[row], layer, kv_head, head_at(row, key), head_at(row, key + shape_.kv_heads));
}

void SelfAttention::rotate_group(int row, int kv_head, const Weights& weights) {
  const int half = shape_.head_size / 2;
  const float* waves = angles_[weights.rope].row(row);
  const bool has_head_norms = weights.query_norm && weights.query_norm->size() == shape_.head_size;
  const auto turn = [&](float* head, const std::optional<Norm>& norm) {
    if (has_head_norms) norm.value().apply(head, head);
    rotate(head, waves, waves + half, half);
  };
  const int group = shape_.query_heads / shape_.kv_heads;
  for (int i = 0; i < group; ++i) turn(head_at(row, kv_head * group + i), weights.query_norm);
  turn(head_at(row, shape_.query_heads + kv_head), weights.key_norm);
}

float* SelfAttention::head_at(int row, std::ptrdiff_t head) {
  return query_key_value_.row(row) + head * shape_.head_size;
}

}  // namespace rollmark::cpu
