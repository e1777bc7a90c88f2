#pragma once

#include <stop_token>

#include "device/cpu/attention.h"
#include "device/device.h"
#include "model/weights.h"

namespace rollmark {

/// Runs whole texts through BERT on the CPU, with no padding. A text's states have the same bits in
/// any batch and on any number of threads.
class Encoder final : public DeviceEncoder {
 public:
  Encoder(const EncoderConfig& config, const EncoderTensors& tensors, Dtype dtype,
          cpu::ComputePool& pool, const std::stop_token& stop);

  void run(std::span<const EncoderInput> texts, const OutputRequests& wanted, OutputSink& sink,
           const std::stop_token& stop) override;

 private:
  struct Norm {
    std::vector<float> weight;
    std::vector<float> bias;
  };

  struct Layer {
    cpu::Linear query_key_value;
    cpu::Linear attention_output;
    Norm attention_norm;
    cpu::Linear up;
    cpu::Linear down;
    Norm output_norm;
  };

  static Norm load_norm(const SavedLayer& norm);
  Layer load_layer(const EncoderTensors::Layer& layer);

  void lay_out(std::span<const EncoderInput> texts);
  void embed();
  void attend(const Layer& layer);
  void normalise(const Norm& norm);

  EncoderConfig config_;
  cpu::ComputePool& pool_;
  cpu::Products products_;
  Embedding words_;
  Embedding positions_;
  Embedding segments_;
  Norm embedding_norm_;
  std::vector<Layer> layers_;
  /// Holds one layer at a time.
  cpu::KvStore cache_;
  cpu::Attention attention_;

  std::vector<PageId> pages_;
  Batch batch_;
  /// The same rows, each placed at its text's end, from where causal attention sees all of it.
  std::vector<BatchRow> viewpoints_;
  std::vector<int> segment_of_row_;
  cpu::Matrix hidden_;
  cpu::Matrix query_key_value_;
  /// What the next product reads, and a second for where one product feeds another.
  cpu::Activations input_;
  cpu::Activations inner_;
};

}  // namespace rollmark
