#include <ATen/ops/cat.h>
#include <ATen/ops/rms_norm.h>
#include <ATen/ops/silu.h>

#include "device/torch/models.h"
#include "device/torch/paged_attention.h"
#include "device/torch/readout.h"

namespace rollmark::libtorch {
namespace {

struct Layer {
  Tensor attention_norm;
  Linear query_key_value;
  /// A row for each query head and then each key head, where the model has such norms.
  Tensor head_norms;
  Linear attention_output;
  Tensor mlp_norm;
  Linear gate_up;
  Linear down;
};

Layer load_layer(const DecoderConfig& config, const DecoderTensors::Layer& saved,
                 const Place& place) {
  const Place exact = place.in_f32();
  Tensor head_norms;
  if (saved.query_norm && saved.key_norm) {
    head_norms = at::cat({exact.load(*saved.query_norm).expand({config.query_heads, -1}),
                          exact.load(*saved.key_norm).expand({config.kv_heads, -1})});
  }
  return {.attention_norm = exact.load_vector(saved.attention_norm),
          .query_key_value = {place, {&saved.query, &saved.key, &saved.value}},
          .head_norms = head_norms,
          .attention_output = {place, {&saved.attention_output}},
          .mlp_norm = exact.load_vector(saved.mlp_norm),
          .gate_up = {place, {&saved.gate, &saved.up}},
          .down = {place, {&saved.down}}};
}

/// Rows x 1 x head size. The first half of the sines is negated.
struct Angles {
  Tensor cosines;
  Tensor sines;
};

class Decoder final : public DeviceDecoder {
 public:
  Decoder(DecoderConfig config, const DecoderTensors& tensors, const Place& place,
          const std::stop_token& stop)
      : config_(std::move(config)),
        place_(place),
        embedding_(place.load(tensors.embedding)),
        final_norm_(place.in_f32().load_vector(tensors.final_norm)),
        frequencies_(place.upload(config_.rope.frequencies)),
        attention_(config_, place),
        heads_(place) {
    if (tensors.output)
      output_ = tensors.output_is_embedding ? embedding_ : place.load(*tensors.output);
    for (const DecoderTensors::Layer& layer : tensors.layers) {
      throw_if_stopped(stop);
      layers_.push_back(load_layer(config_, layer, place));
    }
  }

  std::size_t page_bytes() const override { return attention_.page_bytes(); }

  void run(const Batch& batch, const OutputRequests& wanted, OutputSink& sink,
           const std::stop_token& stop) override {
    try {
      guarded("Free some, or put a model on another device.",
              [&] { read(forward(batch, stop), batch, wanted, sink); });
    } catch (const DeviceFull&) {
      attention_.clear();
      throw;
    }
  }

 private:
  void read(const Tensor& states, const Batch& batch, const OutputRequests& wanted,
            OutputSink& sink) {
    Readback readback(place_, sink);
    readback.add_states(states, wanted.states, heads_);
    if (!wanted.logits.empty()) {
      const Tensor outputs = states.index_select(0, place_.upload(batch.outputs));
      readback.add_logits(outputs, output_, wanted.logits);
    }
    readback.deliver();
  }

  Tensor forward(const Batch& batch, const std::stop_token& stop) {
    std::vector<std::int64_t> tokens;
    tokens.reserve(batch.rows.size());
    for (const BatchRow& row : batch.rows) tokens.push_back(row.token);
    attention_.prepare(batch);
    const Angles angles = angles_of(batch);
    const Tensor hidden = embedding_.index_select(0, place_.upload(tokens)).to(at::kFloat);
    for (int index = 0; index < config_.layers; ++index) {
      throw_if_stopped(stop);
      const Layer& layer = layers_[index];
      hidden.add_(attend(index, normalised(hidden, layer.attention_norm), angles));
      const auto halves = layer.gate_up(normalised(hidden, layer.mlp_norm)).chunk(2, 1);
      hidden.add_(layer.down(at::silu(halves[0]).mul_(halves[1])));
    }
    return normalised(hidden, final_norm_);
  }

  Angles angles_of(const Batch& batch) const {
    std::vector<float> positions;
    positions.reserve(batch.rows.size());
    for (const BatchRow& row : batch.rows) positions.push_back(static_cast<float>(row.position));
    const Tensor angles = place_.upload(positions).view({-1, 1, 1}).mul(frequencies_);
    const Tensor cosines = angles.cos().mul_(config_.rope.scale);
    const Tensor sines = angles.sin().mul_(config_.rope.scale);
    return {at::cat({cosines, cosines}, 2), at::cat({sines.neg(), sines}, 2)};
  }

  Tensor normalised(const Tensor& rows, const std::optional<Tensor>& weight) const {
    return at::rms_norm(rows, {rows.size(-1)}, weight, config_.norm_epsilon);
  }

  Tensor attend(int index, const Tensor& input, const Angles& angles) {
    const Layer& layer = layers_[index];
    const std::int64_t queries = config_.query_heads;
    const std::int64_t keys = config_.kv_heads;
    const Tensor heads = layer.query_key_value(input).view({input.size(0), -1, config_.head_size});
    const Tensor rotating = heads.narrow(1, 0, queries + keys);
    Tensor plain = rotating;
    if (layer.head_norms.defined())
      plain = normalised(plain.to(at::kFloat), std::nullopt).mul_(layer.head_norms);
    const Tensor partners = plain.roll(config_.head_size / 2, 2);
    rotating.copy_(plain.mul(angles.cosines).addcmul_(partners, angles.sines));
    return layer.attention_output(
        attention_.apply(index, heads.narrow(1, 0, queries), heads.narrow(1, queries, 2 * keys)));
  }

  DecoderConfig config_;
  Place place_;
  Tensor embedding_;
  Tensor final_norm_;
  Tensor frequencies_;
  Tensor output_;
  std::vector<Layer> layers_;
  PagedAttention attention_;
  Heads heads_;
};

}  // namespace

std::unique_ptr<DeviceDecoder> load_decoder(const DecoderConfig& config,
                                            const DecoderTensors& tensors, const Place& place,
                                            const std::stop_token& stop) {
  return std::make_unique<Decoder>(config, tensors, place, stop);
}

}  // namespace rollmark::libtorch
