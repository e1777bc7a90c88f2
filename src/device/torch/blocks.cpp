#include "device/torch/blocks.h"

#include "device/torch/forward.h"
#include "device/torch/graphs.h"
#include "device/torch/kernels/rows.h"
#include "device/torch/kernels/sampler.h"

namespace rollmark::libtorch {
namespace {

class TorchBlocks final : public Blocks {
 public:
  TorchBlocks(ModelShape shape, const Place& place, Card* card, const Warn& warn)
      : shape_(std::move(shape)),
        place_(place),
        workspace_(shape_, place),
        kernels_(card, place, warn),
        layout_(layout_for(shape_, place, kernels_)),
        graphs_(card, workspace_, kernels_, warn),
        heads_(place) {
    if (!shape_.is_causal) return;
    check_row_kernels(shape_, kernels_);
    check_attention_kernels(shape_, layout_, kernels_);
    check_sampler_kernels(kernels_);
  }

  Operation load(const EmbeddingBlock& block) override {
    // This is the first block of new weights, so all that holds the old ones goes.
    graphs_.clear();
    output_ = {};
    tokens_.reset();
    const auto weights = loaded<EmbeddingWeights>(shape_, block);
    tokens_ = weights.tokens;
    return [this, weights] { forward_->embed(weights); };
  }

  Operation load(const std::optional<NormBlock>& block, NormTarget target) override {
    const std::optional norm = block ? std::optional(loaded<Norm>(*block)) : std::nullopt;
    return [this, norm, target] { forward_->normalise(norm, target); };
  }

  Operation load(const AttentionBlock& block, int layer) override {
    windows_.insert(block.form.window);
    const auto weights = loaded<AttentionWeights>(shape_, block);
    fits_a_graph_ &= block.form.cap == 0 && !weights.gate && weights.projection_norms.empty();
    return [this, weights, layer] { forward_->attend(weights, layer); };
  }

  Operation load(const FeedForwardBlock& block) override {
    return [this, weights = loaded<FeedForwardWeights>(block)] { forward_->feed_forward(weights); };
  }

  Operation load(const RecurrentBlock& block, int layer) override {
    fits_a_graph_ = false;
    return [this, weights = loaded<Recurrence>(shape_.recurrent, block), layer] {
      forward_->recur(weights, layer);
    };
  }

  Operation load(const ExpertsBlock& block, const NormBlock& norm) override {
    fits_a_graph_ = false;
    return [this, weights = loaded<Experts>(block, norm)] { forward_->route(weights); };
  }

  Operation drop_unread_rows() override {
    return [] {};
  }

  void load(const OutputBlock& block) override {
    output_.scale = block.scale;
    output_.cap = block.cap;
    guarded(too_large, [&] {
      if (block.norm) output_.norm.emplace(place_, *block.norm);
      if (block.table) output_.table = block.is_tied ? tokens_ : place_.load(*block.table);
      place_.wait();
    });
  }

  std::size_t page_bytes() const override { return workspace_.page_bytes(); }
  std::size_t state_bytes() const override { return workspace_.state_bytes(); }

  void release_cache() override {
    forward_.reset();
    graphs_.clear();
    workspace_.release();
  }

  void plan(const Batch& batch, const OutputRequests& wanted) override {
    const PassSettings settings{shape_, layout_, windows_, fits_a_graph_ && graphs_.are_allowed()};
    planned_ = std::make_unique<PassPlan>(batch, wanted, settings);
  }

  void submit(const Batch& batch, const OutputRequests& /*wanted*/,
              const Operation& blocks) override {
    in_pass([&] {
      planned_->put_tokens(batch);
      forward_ =
          std::make_unique<Forward>(std::move(planned_), shape_, place_, workspace_, kernels_);
      const Operation work = [this, blocks] {
        blocks();
        forward_->finish(output_);
      };
      forward_->plan().is_for_a_graph ? graphs_.run(forward_->plan().sizes, work) : work();
      forward_->gather(output_, heads_);
    });
  }

  void collect(OutputSink& sink) override {
    in_pass([&] { forward_->deliver(sink); });
    forward_.reset();
  }

 private:
  template <typename Weights, typename... Arguments>
  Weights loaded(const Arguments&... arguments) const {
    return guarded(too_large, [&] { return Weights(place_, arguments...); });
  }

  void in_pass(const Operation& work) {
    try {
      guarded(shape_.is_causal ? "Free some, or put a model on another device."
                               : "Lower --kv-memory, or put a model on another device.",
              work);
    } catch (const DeviceFull&) {
      release_cache();
      throw;
    }
  }

  ModelShape shape_;
  Place place_;
  Workspace workspace_;
  Kernels kernels_;
  AttentionLayout layout_;
  Graphs graphs_;
  Heads heads_;
  std::set<int> windows_;
  /// Not so if a block uses tensors beyond the workspace, or sizes that vary with the batch.
  bool fits_a_graph_ = true;
  Tensor tokens_;
  OutputWeights output_;

  std::unique_ptr<PassPlan> planned_;
  std::unique_ptr<Forward> forward_;
};

}  // namespace

std::unique_ptr<Blocks> open_blocks(const ModelShape& shape, const Place& place, Card* card,
                                    const Warn& warn) {
  return std::make_unique<TorchBlocks>(shape, place, card, warn);
}

}  // namespace rollmark::libtorch
