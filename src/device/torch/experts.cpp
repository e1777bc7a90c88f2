#include "device/torch/experts.h"

#include <ATen/ops/empty_like.h>

namespace rollmark::libtorch {

Experts::Experts(const Place& place, const ExpertsBlock& block, const NormBlock& norm)
    : dtype_(place.dtype),
      norm_(place, norm),
      router_(place.in_f32(), {&block.router}),
      chosen_(block.chosen),
      renormalises_(block.renormalises) {
  for (const FeedForwardBlock& expert : block.experts) experts_.emplace_back(place, expert);
}

void Experts::add_to(const Tensor& state) const {
  const Tensor normed = norm_(state);
  const auto [weights, choices] = router_(normed).softmax(1).topk(chosen_, 1);
  if (renormalises_) weights.div_(weights.sum(1, /*keepdim=*/true));

  const Tensor by_expert = choices.flatten().argsort();
  const Tensor inputs = normed.to(dtype_).index_select(0, by_expert.floor_divide(chosen_));
  const Tensor counts = choices.flatten().bincount().cpu();
  const Tensor results = at::empty_like(inputs);
  std::int64_t first = 0;
  for (std::int64_t number = 0; number < counts.numel(); ++number) {
    const std::int64_t count = counts.const_data_ptr<std::int64_t>()[number];
    if (count == 0) continue;
    const FeedForwardWeights& expert = experts_[number];
    const Tensor inner = expert.up(inputs.narrow(0, first, count));
    const Tensor active = at::empty_like(inner.chunk(2, 1)[0], at::MemoryFormat::Contiguous);
    expert.activate(inner, active);
    expert.down(active, results.narrow(0, first, count));
    first += count;
  }
  const Tensor by_row = at::empty_like(results).index_copy_(0, by_expert, results);
  state.add_(by_row.view({state.size(0), chosen_, -1}).mul(weights.unsqueeze(2)).sum(1));
}

}  // namespace rollmark::libtorch
