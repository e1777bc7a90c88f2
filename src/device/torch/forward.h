#pragma once

#include "device/torch/experts.h"
#include "device/torch/pass_plan.h"
#include "device/torch/weights.h"
#include "device/torch/workspace.h"

namespace rollmark::libtorch {

/// The blocks of one pass, on the device. They allocate nothing that outlives them, so that a graph
/// can hold them.
class Forward {
 public:
  /// Sends the plan's upload.
  Forward(std::unique_ptr<PassPlan> plan, const ModelShape& shape, const Place& place,
          Workspace& workspace, Kernels& kernels);

  const PassPlan& plan() const { return *plan_; }

  void embed(const EmbeddingWeights& weights);
  void normalise(const std::optional<Norm>& norm, NormTarget target);
  void attend(const AttentionWeights& weights, int layer);
  void recur(const Recurrence& block, int layer);
  void feed_forward(const FeedForwardWeights& weights);
  void route(const Experts& block);
  /// Gives the logits and the draws.
  void finish(const OutputWeights& weights);

  /// These two follow the blocks, or the graph that has taken their place.
  void gather(const OutputWeights& weights, Heads& heads);
  void deliver(OutputSink& sink) const { plan_->readback->deliver(sink); }

 private:
  /// What the last block has left in the buffer `change`, for the next norm to apply.
  enum class Change : std::uint8_t { none, adds, replaces };

  Tensor rows(Buffer buffer, std::int64_t width, at::ScalarType dtype);
  Tensor state() { return rows(Buffer::state, shape_.hidden_size, at::kFloat); }
  Tensor input() { return rows(Buffer::input, shape_.hidden_size, place_.dtype); }
  Tensor change() { return rows(Buffer::change, shape_.hidden_size, place_.dtype); }
  Tensor angles();
  Tensor logits();
  Tensor draws() { return workspace_.take(Buffer::draws, {plan_->sizes.draws, 3}, at::kFloat); }

  void draw();
  void apply_change();
  void leave_result(const ResultWeights& weights);
  void find_angles(const EmbeddingWeights& weights);
  Tensor attend_in_spans(const AttentionWeights& weights, const Tensor& heads);
  Tensor attend_to_cache(const AttentionWeights& weights, const Tensor& heads, int layer);
  int programs_for(const AttentionPlan& plan, TileKind kind) const;

  std::unique_ptr<PassPlan> plan_;
  const ModelShape& shape_;
  Place place_;
  Workspace& workspace_;
  Kernels& kernels_;
  Tensor upload_;
  AttentionOutput attended_;
  Change change_ = Change::none;
};

}  // namespace rollmark::libtorch
