#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>

#include <algorithm>

#include "device/torch/models.h"
#include "device/torch/readout.h"

namespace rollmark::libtorch {
namespace {

struct Norm {
  Norm(const Place& place, const SavedLayer& saved)
      : weight(place.in_f32().load_vector(saved.weight)),
        bias(place.in_f32().load_vector(saved.bias.value())) {}

  Tensor weight;
  Tensor bias;
};

struct Layer {
  Linear query_key_value;
  Linear attention_output;
  Norm attention_norm;
  Linear up;
  Linear down;
  Norm output_norm;
};

/// The texts lie end to end, except in attention, where each is padded to one length.
struct Layout {
  Layout(std::span<const EncoderInput> texts, bool has_segments, const Place& place);

  Tensor tokens, positions, segments;
  /// The row in each padded place, and the place of each row.
  Tensor rows, places;
  Tensor bias;
};

Layout::Layout(std::span<const EncoderInput> texts, bool has_segments, const Place& place) {
  int length = 0;
  for (const EncoderInput& text : texts)
    length = std::max(length, round_up(static_cast<int>(text.tokens.size()), 16));
  std::vector<std::int64_t> by_row;
  std::vector<std::int64_t> padded;
  std::int64_t row = 0;
  for (const EncoderInput& text : texts) {
    for (int position = 0; position < std::ssize(text.tokens); ++position) {
      const int segment = has_segments && text.is_in_second_text(position) ? 1 : 0;
      by_row.insert(by_row.end(), {text.tokens[position], position, segment, std::ssize(padded)});
      padded.push_back(row++);
    }
    // Negative: padding, which repeats the text's last row.
    padded.insert(padded.end(), length - text.tokens.size(), -row);
  }
  const auto columns = place.upload(by_row).view({row, -1}).t().contiguous().unbind();
  tokens = columns[0];
  positions = columns[1];
  segments = columns[2];
  places = columns[3];
  const Tensor marked = place.upload(padded);
  rows = marked.maximum(marked.bitwise_not());
  bias = bias_of(marked.ge(0), place).view({-1, 1, 1, length});
}

class Encoder final : public DeviceEncoder {
 public:
  Encoder(const EncoderConfig& config, const EncoderTensors& tensors, const Place& place,
          const std::stop_token& stop)
      : config_(config),
        place_(place),
        words_(place.in_f32().load(tensors.words)),
        positions_(place.in_f32().load(tensors.positions)),
        segments_(place.in_f32().load(tensors.segments)),
        embedding_norm_(place, tensors.embedding_norm),
        heads_(place) {
    for (const EncoderTensors::Layer& saved : tensors.layers) {
      throw_if_stopped(stop);
      layers_.push_back({.query_key_value = {place, {&saved.query, &saved.key, &saved.value}},
                         .attention_output = {place, {&saved.attention_output}},
                         .attention_norm = {place, saved.attention_norm},
                         .up = {place, {&saved.up}},
                         .down = {place, {&saved.down}},
                         .output_norm = {place, saved.output_norm}});
    }
  }

  void run(std::span<const EncoderInput> texts, const OutputRequests& wanted, OutputSink& sink,
           const std::stop_token& stop) override {
    guarded("Lower --kv-memory, or put a model on another device.", [&] {
      const Layout layout(texts, config_.segment_kinds > 1, place_);
      Tensor hidden = embed(layout);
      for (const Layer& layer : layers_) {
        throw_if_stopped(stop);
        hidden = normalised(hidden.add_(attention(layer, hidden, layout)), layer.attention_norm);
        hidden = normalised(hidden.add_(layer.down(at::gelu(layer.up(hidden)))), layer.output_norm);
      }
      Readback readback(place_, sink);
      readback.add_states(hidden, wanted.states, heads_);
      readback.deliver();
    });
  }

 private:
  Tensor embed(const Layout& layout) const {
    const Tensor sum = words_.index_select(0, layout.tokens)
                           .add_(segments_.index_select(0, layout.segments))
                           .add_(positions_.index_select(0, layout.positions));
    return normalised(sum, embedding_norm_);
  }

  Tensor normalised(const Tensor& rows, const Norm& norm) const {
    return at::layer_norm(rows, {config_.hidden_size}, norm.weight, norm.bias,
                          config_.norm_epsilon);
  }

  Tensor attention(const Layer& layer, const Tensor& hidden, const Layout& layout) const {
    const auto parts = layer.query_key_value(hidden)
                           .index_select(0, layout.rows)
                           .view({layout.bias.size(0), layout.bias.size(3), 3, config_.heads, -1})
                           .permute({2, 0, 3, 1, 4})
                           .unbind();
    const Tensor attended = attend(parts[0], parts[1], parts[2], layout.bias);
    return layer.attention_output(
        attended.transpose(1, 2).reshape({-1, config_.hidden_size}).index_select(0, layout.places));
  }

  EncoderConfig config_;
  Place place_;
  Tensor words_;
  Tensor positions_;
  Tensor segments_;
  Norm embedding_norm_;
  std::vector<Layer> layers_;
  Heads heads_;
};

}  // namespace

std::unique_ptr<DeviceEncoder> load_encoder(const EncoderConfig& config,
                                            const EncoderTensors& tensors, const Place& place,
                                            const std::stop_token& stop) {
  return std::make_unique<Encoder>(config, tensors, place, stop);
}

}  // namespace rollmark::libtorch
