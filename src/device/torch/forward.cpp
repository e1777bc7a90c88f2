#include "device/torch/forward.h"

#include <ATen/ops/cos.h>
#include <ATen/ops/index_select.h>
#include <ATen/ops/mul.h>
#include <ATen/ops/sin.h>

#include <utility>

#include "device/torch/kernels/rows.h"
#include "device/torch/kernels/sampler.h"

namespace rollmark::libtorch {

// The buffers whose sizes differ between the passes of one graph are taken here, before it is
// chosen.
Forward::Forward(std::unique_ptr<PassPlan> plan, const ModelShape& shape, const Place& place,
                 Workspace& workspace, Kernels& kernels)
    : plan_(std::move(plan)),
      shape_(shape),
      place_(place),
      workspace_(workspace),
      kernels_(kernels) {
  const Upload::Words& words = plan_->upload.words();
  upload_ = workspace_.take(Buffer::upload, {std::ssize(words)}, at::kInt);
  upload_.copy_(place_.staged(words.data(), std::ssize(words), at::kInt), /*non_blocking=*/true);
  if (plan_->full_attention) {
    plan_->full_attention->prepare(upload_, place_);
    return;
  }
  workspace_.reserve_cache(plan_->cache_pages, plan_->cache_states);
  const std::int64_t count = plan_->sizes.rows + plan_->parts();
  attended_ = {workspace_.take(Buffer::attended, {count, shape_.query_heads, shape_.head_size},
                               place_.dtype),
               workspace_.take(Buffer::logs, {count, shape_.query_heads}, at::kFloat)};
}

Tensor Forward::rows(Buffer buffer, std::int64_t width, at::ScalarType dtype) {
  return workspace_.take(buffer, {plan_->sizes.rows, width}, dtype);
}

Tensor Forward::angles() {
  return workspace_.take(Buffer::angles,
                         {std::ssize(shape_.ropes), 2, plan_->sizes.rows, shape_.head_size / 2},
                         at::kFloat);
}

Tensor Forward::logits() {
  return workspace_.take(Buffer::logits, {plan_->sizes.outputs, shape_.vocabulary_size},
                         at::kFloat);
}

void Forward::embed(const EmbeddingWeights& weights) {
  if (weights.frequencies.defined()) find_angles(weights);
  const bool is_sum = weights.positions.defined() || weights.segments.defined();
  Tensor first = is_sum ? state() : change();
  at::index_select_out(first, weights.tokens, 0, plan_->tokens.in(upload_));
  change_ = is_sum ? Change::none : Change::replaces;
  if (weights.scale != 1) first.mul_(weights.scale);
  if (weights.positions.defined())
    first.add_(weights.positions.index_select(0, plan_->positions.in(upload_)));
  if (!weights.segments.defined()) return;
  const Tensor kinds = plan_->segments.in(upload_).clamp_max(weights.segments.size(0) - 1);
  first.add_(weights.segments.index_select(0, kinds));
}

void Forward::find_angles(const EmbeddingWeights& weights) {
  Tensor frequencies = workspace_.take(
      Buffer::frequencies, {plan_->sizes.rows, std::ssize(shape_.ropes), shape_.head_size / 2},
      at::kFloat);
  at::index_select_out(frequencies, weights.frequencies, 0, plan_->are_long.in(upload_));
  auto waves = angles().unbind(1);
  at::mul_out(waves[1], plan_->positions.in(upload_).unsqueeze(1), frequencies.transpose(0, 1));
  at::cos_out(waves[0], waves[1]);
  waves[1].sin_();
  if (weights.rope_scales.defined()) angles().mul_(weights.rope_scales.unsqueeze(1).unsqueeze(1));
}

void Forward::apply_change() {
  if (change_ == Change::adds) state().add_(change());
  if (change_ == Change::replaces) state().copy_(change());
  change_ = Change::none;
}

void Forward::leave_result(const ResultWeights& weights) {
  if (weights.norm) {
    kernels_.run(AddNorm{rows(Buffer::result, shape_.hidden_size, at::kFloat), change(),
                         weights.norm->weight, change(), /*keeps_state=*/false,
                         weights.norm->epsilon});
  }
  if (weights.scale != 1) change().mul_(weights.scale);
  change_ = Change::adds;
}

void Forward::normalise(const std::optional<Norm>& norm, NormTarget target) {
  if (change_ != Change::none && norm && !norm->bias.defined() && target == NormTarget::input) {
    kernels_.run(
        AddNorm{state(), change(), norm->weight, input(), change_ == Change::adds, norm->epsilon});
    change_ = Change::none;
    return;
  }
  apply_change();
  const Tensor normed = norm ? (*norm)(state()) : state();
  input().copy_(normed);
  if (target == NormTarget::state) state().copy_(normed);
}

void Forward::attend(const AttentionWeights& weights, int layer) {
  const Tensor projected = rows(Buffer::projected, weights.query_key_value.outputs(), place_.dtype);
  weights.query_key_value(input(), projected);
  std::int64_t first = 0;
  for (const Norm& norm : weights.projection_norms) {
    const Tensor part = projected.narrow(1, first, norm.weight.numel());
    part.copy_(norm(part.to(at::kFloat)));
    first += part.size(1);
  }
  const Tensor heads = projected.view({plan_->sizes.rows, -1, shape_.head_size});
  const Tensor attended =
      shape_.is_causal ? attend_to_cache(weights, heads, layer) : attend_in_spans(weights, heads);
  if (weights.gate) attended.mul_((*weights.gate)(input()).sigmoid_());
  weights.output(attended, change());
  leave_result(weights.result);
}

Tensor Forward::attend_in_spans(const AttentionWeights& weights, const Tensor& heads) {
  if (!shape_.ropes.empty()) {
    const Tensor turning = heads.narrow(1, 0, shape_.query_heads + shape_.kv_heads);
    const Tensor exact = turning.to(at::kFloat);
    rotate_heads(exact, angles()[weights.rope]);
    turning.copy_(exact);
  }
  return plan_->full_attention.value().apply(heads, weights);
}

Tensor Forward::attend_to_cache(const AttentionWeights& weights, const Tensor& heads, int layer) {
  const int count = plan_->sizes.rows;
  const Tensor& cache = workspace_.cache(layer);
  const Tensor queries =
      workspace_.take(Buffer::queries, {count, shape_.query_heads, shape_.head_size}, place_.dtype);
  if (plan_->sizes.has_copies)
    kernels_.run(CopyPages{cache, upload_, PassPlan::listed_copies, plan_->copies});
  kernels_.run(RotateAndStore{heads, angles()[weights.rope], weights.head_norms,
                              plan_->slots.in(upload_), queries, cache, weights.epsilon});

  const UploadedPlan& planned = plan_->attention.at(weights.form.window);
  // In decoding, the few tall tiles leave most of the card free for the low ones.
  bool has_launched = false;
  for (const TileKind kind : {TileKind::tall, TileKind::low}) {
    const int programs = programs_for(planned.plan, kind);
    if (programs == 0) continue;
    kernels_.run(Attend{planned, kind, programs, upload_, queries, cache, attended_, weights.form,
                        std::exchange(has_launched, true)});
  }
  if (plan_->is_for_a_graph || planned.plan.parts > 0)
    kernels_.run(Merge{planned, upload_, attended_});
  return attended_.values.narrow(0, 0, count).flatten(1);
}

/// A graph's grid must serve any plan of its size: two low tiles for each row are usual.
int Forward::programs_for(const AttentionPlan& plan, TileKind kind) const {
  if (!plan_->is_for_a_graph) return static_cast<int>(plan.tiles_of(kind).size());
  const int to_fill_the_card = divide_up(kernels_.multiprocessors(), shape_.kv_heads);
  if (kind == TileKind::tall) return to_fill_the_card;
  return 2 * std::max(plan_->sizes.rows, to_fill_the_card);
}

void Forward::recur(const Recurrence& block, int layer) {
  block.apply(input(), plan_->waves, upload_, workspace_.states(layer), change());
  change_ = Change::adds;
}

void Forward::feed_forward(const FeedForwardWeights& weights) {
  const Tensor inner = rows(Buffer::inner, weights.up.outputs(), place_.dtype);
  weights.up(input(), inner);
  const Tensor active =
      rows(Buffer::gated, inner.size(1) / (weights.is_gated ? 2 : 1), place_.dtype);
  if (weights.is_gated && weights.nonlinearity == Nonlinearity::silu) {
    kernels_.run(Gate{inner, active});
  } else {
    weights.activate(inner, active);
  }
  weights.down(active, change());
  leave_result(weights.result);
}

void Forward::route(const Experts& block) {
  apply_change();
  block.add_to(state());
}

void Forward::finish(const OutputWeights& weights) {
  if (weights.norm) normalise(weights.norm, NormTarget::input);
  const PassSizes& sizes = plan_->sizes;
  if (sizes.outputs == 0) return;
  Tensor outputs =
      workspace_.take(Buffer::outputs, {sizes.outputs, shape_.hidden_size}, place_.dtype);
  at::index_select_out(outputs, input(), 0, plan_->outputs.in(upload_));
  multiply_exactly(outputs, weights.table, logits());
  if (weights.scale != 1) logits().mul_(weights.scale);
  soft_cap(logits(), weights.cap);
  if (sizes.draws > 0) draw();
}

void Forward::draw() {
  const Tensor summaries =
      workspace_.take(Buffer::summaries,
                      Summarise::sizes_for(plan_->sizes.draws, shape_.vocabulary_size), at::kFloat);
  const Summarise summarise{logits(), plan_->draws.in(upload_), summaries};
  kernels_.run(summarise);
  kernels_.run(Sample{summarise, draws()});
}

void Forward::gather(const OutputWeights& weights, Heads& heads) {
  const auto states = [&](const Tensor& wanted) {
    const Tensor found = state().index_select(0, wanted);
    return weights.norm ? (*weights.norm)(found) : found;
  };
  const PassSizes& sizes = plan_->sizes;
  plan_->readback->gather({.upload = upload_,
                           .states = states,
                           .logits = sizes.outputs > 0 ? logits() : Tensor(),
                           .draws = sizes.draws > 0 ? draws() : Tensor()},
                          heads);
}

}  // namespace rollmark::libtorch
