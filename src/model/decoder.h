#pragma once

#include <stop_token>

#include "device/cpu/attention.h"
#include "device/device.h"
#include "model/decoder_weights.h"

namespace rollmark {

/// A decoder on the CPU. A row's result has the same bits in any batch and on any number of
/// threads.
class Decoder final : public DeviceDecoder {
 public:
  Decoder(DecoderConfig config, const DecoderTensors& tensors, Dtype dtype, cpu::ComputePool& pool,
          const std::stop_token& stop);

  std::size_t page_bytes() const override { return cache_.shape().page_bytes(); }
  void run(const Batch& batch, const OutputRequests& wanted, OutputSink& sink,
           const std::stop_token& stop) override;

 private:
  void forward(const Batch& batch, const std::stop_token& stop);
  void give_logits(std::span<const int> outputs, std::span<const LogitsRequest> wanted,
                   OutputSink& sink);
  /// The logits at some rows of the last batch. Valid until the next call.
  const cpu::Matrix& logits(std::span<const int> rows);
  /// The state at a row of the last batch, after the final norm. Valid until the next call.
  std::span<const float> state(int row);

  void embed(std::span<const BatchRow> rows);
  void normalise(const std::vector<float>& weight);
  void rotate_and_store(std::span<const BatchRow> rows, int layer);
  /// Rotates a key, and the queries that attend to it.
  void rotate_group(int row, int kv_head, const LayerWeights& weights);
  /// Heads are counted through the queries, the keys and the values.
  float* head_at(int row, std::ptrdiff_t head);

  DecoderConfig config_;
  cpu::ComputePool& pool_;
  cpu::Products products_;
  DecoderWeights weights_;
  cpu::KvStore cache_;
  cpu::Attention attention_;

  cpu::Matrix hidden_;
  /// For each row, the cosines of its rotary angles and then their sines.
  cpu::Matrix angles_;
  cpu::Activations normed_;
  cpu::Matrix query_key_value_;
  cpu::Activations attended_;
  cpu::Activations inner_;
  std::vector<float> state_;
  cpu::Matrix logits_;
};

}  // namespace rollmark
