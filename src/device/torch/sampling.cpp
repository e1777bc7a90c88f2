#include "device/torch/sampling.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/searchsorted.h>
#include <ATen/ops/where.h>

#include <algorithm>
#include <limits>

namespace rollmark::libtorch {
namespace {

/// The requests' settings, each as a column.
struct Settings {
  Settings(std::span<const LogitsRequest> wanted, std::int64_t vocabulary, const Place& place);

  Tensor scale, last_rank, top_p, min_p, uniform, is_greedy, is_raw, is_processed;
  bool needs_order = false;
};

Settings::Settings(std::span<const LogitsRequest> wanted, std::int64_t vocabulary,
                   const Place& place) {
  static const SamplingOptions likeliest{.temperature = 0};
  constexpr double steepest = std::numeric_limits<float>::max();
  std::vector<double> table;
  for (const LogitsRequest& asked : wanted) {
    const SamplingOptions& options = asked.sampling != nullptr ? *asked.sampling : likeliest;
    const bool greedy = options.temperature == 0;
    const bool has_top_k = options.top_k > 0 && options.top_k < vocabulary;
    needs_order |= !greedy && (has_top_k || options.top_p < 1);
    table.insert(table.end(),
                 {greedy ? 0 : std::min(1 / options.temperature, steepest),
                  static_cast<double>(has_top_k ? options.top_k : vocabulary) - 1, options.top_p,
                  options.min_p, asked.uniform, static_cast<double>(options.logprobs)});
  }
  const auto columns = place.upload(table).view({std::ssize(wanted), -1}).split(1, 1);
  scale = columns[0].to(at::kFloat);
  is_greedy = columns[0].eq(0);
  last_rank = columns[1].to(at::kLong);
  top_p = columns[2];
  min_p = columns[3].to(at::kFloat);
  uniform = columns[4];
  is_raw = columns[5].eq(static_cast<int>(LogprobKind::raw));
  is_processed = columns[5].eq(static_cast<int>(LogprobKind::processed));
}

/// Weights are summed as whole numbers. So the sums never fall, whatever order a GPU adds in, and
/// a token with no weight is never drawn.
constexpr double whole_weight = 0x1p38;

Tensor running_sums(const Tensor& weights) {
  return weights.mul(whole_weight).to(at::kLong).cumsum(1);
}

Tensor last_column(const Tensor& matrix) { return matrix.narrow(1, matrix.size(1) - 1, 1); }

/// The logit of the last token that top-k and top-p keep.
Tensor lowest_kept(const Tensor& below_best, const Settings& settings) {
  const Tensor sorted = std::get<0>(below_best.sort(1, /*descending=*/true));
  const Tensor top_k_floor = sorted.gather(1, settings.last_rank);
  const Tensor sums =
      running_sums(sorted.mul(settings.scale).exp_().masked_fill_(sorted.lt(top_k_floor), 0));
  const Tensor wanted = last_column(sums).mul(settings.top_p).ceil_().to(at::kLong);
  const Tensor rank = at::searchsorted(sums, wanted).minimum(settings.last_rank);
  return sorted.gather(1, rank);
}

Tensor pick(const Tensor& weights, const Tensor& uniform) {
  const Tensor sums = running_sums(weights);
  const Tensor total = last_column(sums);
  const Tensor target = total.mul(uniform).to(at::kLong).minimum(total.sub(1));
  // Logits that are not numbers give any place, which must still be a valid one.
  return at::searchsorted(sums, target, /*out_int32=*/false, /*right=*/true)
      .clamp_max_(weights.size(1) - 1);
}

Tensor log_of_sum(const Tensor& weights) { return weights.sum(1, /*keepdim=*/true).log_(); }

}  // namespace

Tensor sample(const Tensor& logits, std::span<const LogitsRequest> wanted, const Place& place) {
  const Settings settings(wanted, logits.size(1), place);
  const auto [best, likeliest] = logits.max(1, /*keepdim=*/true);
  const Tensor below_best = logits.sub(best).clamp_min_(std::numeric_limits<float>::lowest());
  const Tensor weights = below_best.mul(settings.scale).exp_();
  Tensor is_dropped = weights.lt(settings.min_p);
  if (settings.needs_order)
    is_dropped.logical_or_(below_best.lt(lowest_kept(below_best, settings)));
  const Tensor kept = weights.masked_fill(is_dropped, 0);
  const Tensor token = at::where(settings.is_greedy, likeliest, pick(kept, settings.uniform));

  const Tensor logit = below_best.gather(1, token);
  const Tensor best_logprob = log_of_sum(below_best.exp()).neg_();
  const Tensor total = at::where(settings.is_processed, log_of_sum(kept), log_of_sum(weights));
  const Tensor tempered = logit.mul(settings.scale).sub_(total).masked_fill_(settings.is_greedy, 0);
  const Tensor logprob = at::where(settings.is_raw, logit.add(best_logprob), tempered);
  // A float holds any id exactly, since a vocabulary has at most 2^24.
  return at::cat({token.to(at::kFloat), logprob, best_logprob}, 1);
}

}  // namespace rollmark::libtorch
