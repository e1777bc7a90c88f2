#include "model/decoder.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "device/cpu/instruction_set.h"
#include "device/cpu/vector_ops.h"
#include "device/dtype.h"

namespace rollmark {

Decoder::Decoder(DecoderConfig config, const DecoderTensors& tensors, Dtype dtype,
                 cpu::ComputePool& pool, const std::stop_token& stop)
    : config_(std::move(config)),
      pool_(pool),
      products_(pool, cpu::best_precision(dtype)),
      weights_(load_decoder_weights(tensors, dtype, products_, stop)),
      cache_({.layers = config_.layers,
              .heads = config_.kv_heads,
              .head_size = config_.head_size,
              .dtype = unquantised(dtype)}),
      attention_(pool, cache_, config_.query_heads),
      normed_(products_.precision().input),
      attended_(products_.precision().input),
      inner_(products_.precision().input) {}

void Decoder::run(const Batch& batch, const OutputRequests& wanted, OutputSink& sink,
                  const std::stop_token& stop) {
  forward(batch, stop);
  for (int asked = 0; asked < std::ssize(wanted.states); ++asked)
    sink.take_state(asked, state(wanted.states[asked].row));
  give_logits(batch.outputs, wanted.logits, sink);
}

/// A tile of outputs at a time, since a row of logits can take 600 kB.
void Decoder::give_logits(std::span<const int> outputs, std::span<const LogitsRequest> wanted,
                          OutputSink& sink) {
  int next = 0;
  for (int first = 0; first < std::ssize(outputs); first += cpu::tile_rows) {
    const int count = std::min(cpu::tile_rows, static_cast<int>(outputs.size()) - first);
    const cpu::Matrix& tile = logits(outputs.subspan(first, count));
    const auto beyond = std::ranges::lower_bound(wanted, first + count, {}, &LogitsRequest::output);
    const int end = static_cast<int>(beyond - wanted.begin());
    pool_.run(end - next, [&](int index, int worker) {
      const std::span row(tile.row(wanted[next + index].output - first), tile.columns());
      sink.take_logits(next + index, row, worker);
    });
    next = end;
  }
}

void Decoder::forward(const Batch& batch, const std::stop_token& stop) {
  cache_.prepare(batch, pool_);
  embed(batch.rows);
  for (int layer = 0; layer < config_.layers; ++layer) {
    throw_if_stopped(stop);
    const LayerWeights& weights = weights_.layers[layer];
    normalise(weights.attention_norm);
    weights.query_key_value.apply(normed_, query_key_value_);
    rotate_and_store(batch.rows, layer);
    attention_.apply(batch.rows, layer, config_.windows[layer], query_key_value_, attended_);
    weights.attention_output.add_to(attended_, hidden_);

    normalise(weights.mlp_norm);
    for (const MlpPart& part : weights.mlp) {
      part.gate_up.apply(normed_, inner_);
      part.down.add_to(inner_, hidden_);
    }
  }
}

const cpu::Matrix& Decoder::logits(std::span<const int> rows) {
  normed_.resize(static_cast<int>(rows.size()), config_.hidden_size);
  for (int i = 0; i < normed_.rows(); ++i) normed_.put_row(i, state(rows[i]).data());
  weights_.output.value().apply(normed_, logits_);
  return logits_;
}

std::span<const float> Decoder::state(int row) {
  state_.resize(config_.hidden_size);
  cpu::rms_norm(hidden_.row(row), weights_.final_norm, config_.norm_epsilon, state_.data());
  return state_;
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
    thread_local std::vector<float> row;
    row.resize(weight.size());
    cpu::rms_norm(hidden_.row(index), weight, config_.norm_epsilon, row.data());
    normed_.put_row(index, row.data());
  });
}

// In attention's order, head by head, so that a thread mostly reads what it has stored.
void Decoder::rotate_and_store(std::span<const BatchRow> rows, int layer) {
  const int count = static_cast<int>(rows.size());
  for_each_row(pool_, config_.kv_heads * count, [&](int task) {
    const int head = task / count;
    const int index = task % count;
    if (index + 1 < count && rows[index + 1].pages.data() != rows[index].pages.data())
      cache_.prefetch_slot(rows[index + 1], layer, head);
    rotate_group(index, head, weights_.layers[layer]);
    if (!rows[index].store) return;
    const int key = config_.query_heads + head;
    cache_.store(rows[index], layer, head, head_at(index, key),
                 head_at(index, key + config_.kv_heads));
  });
}

void Decoder::rotate_group(int row, int kv_head, const LayerWeights& weights) {
  const int half = config_.head_size / 2;
  const auto rotate = [&](float* head, const std::vector<float>& norm) {
    if (!norm.empty()) cpu::rms_norm(head, norm, config_.norm_epsilon, head);
    cpu::rotate(head, angles_.row(row), angles_.row(row) + half, half);
  };
  const int group = config_.query_heads / config_.kv_heads;
  for (int i = 0; i < group; ++i) rotate(head_at(row, kv_head * group + i), weights.query_norm);
  rotate(head_at(row, config_.query_heads + kv_head), weights.key_norm);
}

float* Decoder::head_at(int row, std::ptrdiff_t head) {
  return query_key_value_.row(row) + head * config_.head_size;
}

}  // namespace rollmark
