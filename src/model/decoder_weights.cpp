#include "model/decoder_weights.h"

#include <algorithm>

#include "base/fail.h"
#include "device/batch.h"
#include "device/dtype.h"

namespace rollmark {
namespace {

/// In parts, so that the inner activations of a batch stay in a core's cache.
std::vector<MlpPart> load_mlp(const DecoderTensors::Layer& layer, cpu::Products& products) {
  constexpr int most_units = 2048;
  const auto gate = read_rows(layer.gate);
  const auto up = read_rows(layer.up);
  const int inner = gate.outputs;

  const int units = round_up(divide_up(inner, divide_up(inner, most_units)), cpu::depth_step);
  std::vector<MlpPart> parts;
  for (int start = 0; start < inner; start += units) {
    const int count = std::min(units, inner - start);
    parts.push_back({.gate_up = cpu::Linear::gated(products, cpu::some_outputs(gate, start, count),
                                                   cpu::some_outputs(up, start, count)),
                     .down = {products, read_some_inputs(layer.down, start, count)}});
  }
  return parts;
}

LayerWeights load_layer(const DecoderTensors::Layer& layer, cpu::Products& products) {
  const auto head_norm = [](const std::optional<SavedTensor>& weight) {
    return weight ? all_floats(*weight) : std::vector<float>();
  };
  return {.attention_norm = all_floats(layer.attention_norm),
          .query_key_value = {products, cpu::stacked({read_rows(layer.query), read_rows(layer.key),
                                                      read_rows(layer.value)})},
          .query_norm = head_norm(layer.query_norm),
          .key_norm = head_norm(layer.key_norm),
          .attention_output = {products, read_rows(layer.attention_output)},
          .mlp_norm = all_floats(layer.mlp_norm),
          .mlp = load_mlp(layer, products)};
}

}  // namespace

DecoderWeights load_decoder_weights(const DecoderTensors& tensors, Dtype dtype,
                                    cpu::Products& products, const std::stop_token& stop) {
  std::optional<cpu::Linear> output;
  if (tensors.output) output.emplace(products, read_rows(*tensors.output));
  std::vector<LayerWeights> layers;
  for (const DecoderTensors::Layer& layer : tensors.layers) {
    throw_if_stopped(stop);
    layers.push_back(load_layer(layer, products));
  }
  return {.embedding = Embedding(read_rows(tensors.embedding), unquantised(dtype), products.pool()),
          .layers = std::move(layers),
          .final_norm = all_floats(tensors.final_norm),
          .output = std::move(output)};
}

}  // namespace rollmark
