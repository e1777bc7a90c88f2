#include "model/decoder.h"

#include <cmath>

#include "core/fail.h"
#include "device/cpu/vector_ops.h"

namespace rollmark {

Decoder::Decoder(DecoderConfig config, const Checkpoint& checkpoint, Dtype dtype,
                 cpu::ComputePool& pool, const std::stop_token& stop)
    : config_(std::move(config)),
      pool_(pool),
      products_(pool, cpu::best_precision(dtype)),
      weights_(load_decoder_weights(config_, checkpoint, dtype, products_, stop)),
      cache_({.layers = config_.layers,
              .heads = config_.kv_heads,
              .head_size = config_.head_size,
              .dtype = dtype}),
      attention_(pool, cache_, config_.query_heads) {}

void Decoder::forward(const Batch& batch, const std::stop_token& stop) {
  cache_.prepare(batch);
  embed(batch.rows);
  for (int layer = 0; layer < config_.layers; ++layer) {
    throw_if_stopped(stop);
    const LayerWeights& weights = weights_.layers[layer];
    normalise(weights.attention_norm);
    weights.query_key_value.apply(normed_, query_key_value_);
    for_each_row(pool_, hidden_.rows(),
                 [&](int index) { rotate_and_store(batch.rows[index], index, layer); });
    attention_.apply(batch.rows, layer, config_.windows[layer], query_key_value_, attended_);
    weights.attention_output.add_to(attended_, hidden_);

    normalise(weights.mlp_norm);
    weights.gate_up.apply(normed_, inner_);
    weights.down.add_to(inner_, hidden_);
  }
}

const cpu::Matrix& Decoder::logits(std::span<const int> rows) {
  normed_.resize(static_cast<int>(rows.size()), config_.hidden_size);
  for (int i = 0; i < normed_.rows(); ++i) {
    cpu::rms_norm(hidden_.row(rows[i]), weights_.final_norm, config_.norm_epsilon, normed_.row(i));
  }
  weights_.output.value().apply(normed_, logits_);
  return logits_;
}

std::span<const float> Decoder::state(int row) {
  normed_.resize(1, config_.hidden_size);
  cpu::rms_norm(hidden_.row(row), weights_.final_norm, config_.norm_epsilon, normed_.row(0));
  return {normed_.row(0), weights_.final_norm.size()};
}

void Decoder::embed(std::span<const BatchRow> rows) {
  const int half = config_.head_size / 2;
  hidden_.resize(static_cast<int>(rows.size()), config_.hidden_size);
  angles_.resize(hidden_.rows(), config_.head_size);
  for_each_row(pool_, hidden_.rows(), [&](int index) {
    weights_.embedding.look_up(rows[index].token, hidden_.row(index));
    float* angles = angles_.row(index);
    for (int pair = 0; pair < half; ++pair) {
      const float angle = static_cast<float>(rows[index].position) * config_.rope.frequencies[pair];
      angles[pair] = std::cos(angle) * config_.rope.scale;
      angles[half + pair] = std::sin(angle) * config_.rope.scale;
    }
  });
}

void Decoder::normalise(const std::vector<float>& weight) {
  normed_.resize(hidden_.rows(), hidden_.columns());
  for_each_row(pool_, hidden_.rows(), [&](int index) {
    cpu::rms_norm(hidden_.row(index), weight, config_.norm_epsilon, normed_.row(index));
  });
}

void Decoder::rotate_and_store(const BatchRow& row, int index, int layer) {
  const LayerWeights& weights = weights_.layers[layer];
  const int half = config_.head_size / 2;
  const float* angles = angles_.row(index);
  const auto head_at = [&](std::ptrdiff_t head) {
    return query_key_value_.row(index) + head * config_.head_size;
  };
  const int first_value = config_.query_heads + config_.kv_heads;
  for (int head = 0; head < first_value; ++head) {
    const auto& norm = head < config_.query_heads ? weights.query_norm : weights.key_norm;
    if (!norm.empty()) cpu::rms_norm(head_at(head), norm, config_.norm_epsilon, head_at(head));
    cpu::rotate(head_at(head), angles, angles + half, half);
  }
  if (!row.store) return;
  for (int head = 0; head < config_.kv_heads; ++head) {
    cache_.store(row, layer, head, head_at(config_.query_heads + head),
                 head_at(first_value + head));
  }
}

}  // namespace rollmark
