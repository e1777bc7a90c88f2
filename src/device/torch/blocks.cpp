#include "device/torch/blocks.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/rms_norm.h>
#include <ATen/ops/silu.h>

#include "device/torch/full_attention.h"
#include "device/torch/paged_attention.h"
#include "device/torch/readout.h"

namespace rollmark::libtorch {
namespace {

class Norm {
 public:
  Norm(const Place& place, const NormBlock& block)
      : weight_(place.in_f32().load_vector(block.weight)), epsilon_(block.epsilon) {
    if (block.bias) bias_ = place.in_f32().load_vector(*block.bias);
  }

  Tensor operator()(const Tensor& rows) const {
    if (!bias_.defined()) return at::rms_norm(rows, {rows.size(-1)}, weight_, epsilon_);
    return at::layer_norm(rows, {rows.size(-1)}, weight_, bias_, epsilon_);
  }

 private:
  Tensor weight_;
  Tensor bias_;
  double epsilon_;
};

struct AttentionWeights {
  AttentionWeights(const Place& place, const ModelShape& shape, const AttentionBlock& block)
      : query_key_value(place, {&block.query, &block.key, &block.value}),
        output(place, {&block.output}),
        window(block.window) {
    if (!block.query_norm || !block.key_norm) return;
    const Place exact = place.in_f32();
    head_norms = at::cat({exact.load(block.query_norm->weight).expand({shape.query_heads, -1}),
                          exact.load(block.key_norm->weight).expand({shape.kv_heads, -1})});
    epsilon = block.query_norm->epsilon;
  }

  Linear query_key_value;
  Linear output;
  int window;
  /// A row for each query head and then each key head, where the model has such norms.
  Tensor head_norms;
  double epsilon = 0;
};

class TorchBlocks final : public Blocks {
 public:
  TorchBlocks(ModelShape shape, const Place& place)
      : shape_(std::move(shape)),
        place_(place),
        frequencies_(place.upload(shape_.rope.frequencies)),
        paged_(shape_, place),
        heads_(place) {}

  Operation load(const EmbeddingBlock& block) override {
    return loading([&]() -> Operation {
      // Tables that are added up stay exact.
      const Place place = block.positions ? place_.in_f32() : place_;
      tokens_ = place.load(block.tokens);
      const Tensor segments = block.segments ? place.load(*block.segments) : Tensor();
      const Tensor positions = block.positions ? place.load(*block.positions) : Tensor();
      return [this, segments, positions] {
        state_ = tokens_.index_select(0, column(&BatchRow::token)).to(at::kFloat);
        if (segments.defined()) {
          const Tensor kinds = column(&BatchRow::is_in_second_text);
          state_.add_(segments.index_select(0, kinds.clamp_max(segments.size(0) - 1)));
        }
        if (positions.defined())
          state_.add_(positions.index_select(0, column(&BatchRow::position)));
      };
    });
  }

  Operation load(const NormBlock& block, NormTarget target) override {
    return loading([&]() -> Operation {
      return [this, norm = Norm(place_, block), target] {
        input_ = norm(state_);
        if (target == NormTarget::state) state_ = input_;
      };
    });
  }

  Operation load(const AttentionBlock& block, int layer) override {
    return loading([&]() -> Operation {
      return [this, weights = AttentionWeights(place_, shape_, block), layer] {
        state_.add_(weights.output(attend_at(layer, weights)));
      };
    });
  }

  Operation load(const FeedForwardBlock& block) override {
    return loading([&]() -> Operation {
      const Linear down(place_, {&block.down});
      if (!block.gate) {
        return [this, up = Linear(place_, {&block.up}), down] {
          state_.add_(down(at::gelu(up(input_))));
        };
      }
      return [this, gate_up = Linear(place_, {&*block.gate, &block.up}), down] {
        const auto halves = gate_up(input_).chunk(2, 1);
        state_.add_(down(at::silu(halves[0]).mul_(halves[1])));
      };
    });
  }

  void load(const OutputBlock& block) override {
    guarded(too_large, [&] {
      if (block.norm) final_norm_.emplace(place_, *block.norm);
      if (block.table) output_ = block.is_tied ? tokens_ : place_.load(*block.table);
    });
  }

  std::size_t page_bytes() const override { return paged_.page_bytes(); }

  void begin(const Batch& batch) override {
    in_pass([&] {
      rows_ = batch.rows();
      batch_ = &batch;
      if (shape_.is_causal) {
        paged_.prepare(batch, rows_);
      } else {
        full_.emplace(batch, place_);
      }
      if (!shape_.rope.frequencies.empty()) find_angles();
    });
  }

  void read(const OutputRequests& wanted, OutputSink& sink) override {
    in_pass([&] {
      const Tensor states = final_norm_ ? (*final_norm_)(state_) : state_;
      readback_.emplace(place_, sink);
      readback_->add_states(states, wanted.states, heads_);
      if (wanted.logits.empty()) return;
      readback_->add_logits(states.index_select(0, place_.upload(batch_->outputs)), output_,
                            wanted.logits);
    });
  }

  void collect() override {
    in_pass([&] { readback_->deliver(); });
    end_pass();
  }

 private:
  void in_pass(const Operation& work) {
    try {
      guarded(shape_.is_causal ? "Free some, or put a model on another device."
                               : "Lower --kv-memory, or put a model on another device.",
              work);
    } catch (const DeviceFull&) {
      end_pass();
      paged_.clear();
      throw;
    }
  }

  /// Other models on the device need this memory for their own passes.
  void end_pass() {
    state_ = input_ = cosines_ = sines_ = Tensor();
    full_.reset();
    readback_.reset();
  }

  Operation loading(const std::function<Operation()>& load_weights) {
    return [this, operation = guarded(too_large, load_weights)] { in_pass(operation); };
  }

  template <typename Member>
  Tensor column(Member BatchRow::* member) const {
    std::vector<std::int64_t> values;
    values.reserve(rows_.size());
    for (const BatchRow& row : rows_) values.push_back(row.*member);
    return place_.upload(values);
  }

  void find_angles() {
    const Tensor positions = column(&BatchRow::position).to(at::kFloat);
    const Tensor angles = positions.view({-1, 1, 1}).mul(frequencies_);
    const Tensor cosines = angles.cos().mul_(shape_.rope.scale);
    const Tensor sines = angles.sin().mul_(shape_.rope.scale);
    cosines_ = at::cat({cosines, cosines}, 2);
    sines_ = at::cat({sines.neg(), sines}, 2);
  }

  void rotate(const Tensor& heads, const AttentionWeights& weights) const {
    Tensor plain = heads;
    if (weights.head_norms.defined()) {
      plain = at::rms_norm(plain.to(at::kFloat), {shape_.head_size}, std::nullopt, weights.epsilon)
                  .mul_(weights.head_norms);
    }
    const Tensor partners = plain.roll(shape_.head_size / 2, 2);
    heads.copy_(plain.mul(cosines_).addcmul_(partners, sines_));
  }

  Tensor attend_at(int layer, const AttentionWeights& weights) {
    const std::int64_t queries = shape_.query_heads;
    const std::int64_t keys = shape_.kv_heads;
    const Tensor heads =
        weights.query_key_value(input_).view({input_.size(0), -1, shape_.head_size});
    if (cosines_.defined()) rotate(heads.narrow(1, 0, queries + keys), weights);
    if (full_) return full_->apply(heads);
    return paged_.apply(layer, weights.window, heads.narrow(1, 0, queries),
                        heads.narrow(1, queries, 2 * keys));
  }

  ModelShape shape_;
  Place place_;
  Tensor frequencies_;
  Tensor tokens_;
  std::optional<Norm> final_norm_;
  Tensor output_;
  PagedAttention paged_;
  Heads heads_;

  const Batch* batch_ = nullptr;
  std::vector<BatchRow> rows_;
  std::optional<FullAttention> full_;
  /// Rows x 1 x head size. The first half of the sines is negated.
  Tensor cosines_;
  Tensor sines_;
  Tensor state_;
  Tensor input_;
  std::optional<Readback> readback_;
};

}  // namespace

std::unique_ptr<Blocks> open_blocks(const ModelShape& shape, const Place& place) {
  return std::make_unique<TorchBlocks>(shape, place);
}

}  // namespace rollmark::libtorch
