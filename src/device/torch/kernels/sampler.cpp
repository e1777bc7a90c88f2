#include "device/torch/kernels/sampler.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/searchsorted.h>
#include <ATen/ops/where.h>

#include <algorithm>
#include <bit>
#include <limits>

namespace rollmark::libtorch {
namespace {

constexpr std::int64_t request_words = sizeof(DrawRequest) / sizeof(std::int32_t);

/// The requests' settings, each as a column.
struct Settings {
  Settings(const Tensor& requests, std::int64_t vocabulary);

  Tensor row, scale, last_rank, top_p, min_p, uniform, is_greedy, is_raw, is_processed;
  bool needs_order;
};

Settings::Settings(const Tensor& requests, std::int64_t vocabulary) {
  const auto whole = requests.to(at::kLong).split(1, 1);
  const auto real = requests.view(at::kFloat).split(1, 1);
  row = whole[0].squeeze(1);
  is_raw = whole[1].eq(static_cast<int>(LogprobKind::raw));
  is_processed = whole[1].eq(static_cast<int>(LogprobKind::processed));
  last_rank = whole[2].sub(1);
  scale = real[3];
  is_greedy = scale.eq(0);
  top_p = real[4].to(at::kDouble);
  min_p = real[5];
  uniform = real[6].to(at::kDouble).add_(real[7]);
  needs_order = whole[2].lt(vocabulary).logical_or_(top_p.lt(1)).any().item<bool>();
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

Tensor sample_by_sorting(const Tensor& logits, const Settings& settings) {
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
  return at::cat({token.to(at::kFloat), logprob, best_logprob}, 1);
}

const SamplingOptions& options_of(const LogitsRequest& wanted) {
  static const SamplingOptions likeliest{.temperature = 0};
  return wanted.sampling != nullptr ? *wanted.sampling : likeliest;
}

float scale_for(double temperature) {
  using Limits = std::numeric_limits<float>;
  if (temperature == 0) return 0;
  return static_cast<float>(std::clamp<double>(1 / temperature, Limits::min(), Limits::max()));
}

}  // namespace

DrawRequest::DrawRequest(const LogitsRequest& wanted, int vocabulary_size)
    : row(wanted.output),
      uniform_high(static_cast<float>(wanted.uniform)),
      uniform_low(static_cast<float>(wanted.uniform - uniform_high)) {
  const SamplingOptions& options = options_of(wanted);
  logprob_kind = static_cast<std::int32_t>(options.logprobs);
  top_k = options.top_k > 0 ? std::min(options.top_k, vocabulary_size) : vocabulary_size;
  scale = scale_for(options.temperature);
  top_p = static_cast<float>(options.top_p);
  min_p = static_cast<float>(options.min_p);
}

void DrawRequest::append_to(Upload::Words& words) const {
  const auto own = std::bit_cast<std::array<std::int32_t, request_words>>(*this);
  words.insert(words.end(), own.begin(), own.end());
}

Launch Summarise::launch(const CompiledKernel& /*kernel*/) const {
  return {{size_of(summaries, 0), size_of(summaries, 1)},
          {logits, requests, summaries, size_of(logits, 1)}};
}

void Summarise::twin() const {
  constexpr float lowest = std::numeric_limits<float>::lowest();
  const Settings settings(requests.view({-1, request_words}), logits.size(1));
  const auto chunks = logits.split(chunk_tokens, 1);
  for (std::int64_t i = 0; i < std::ssize(chunks); ++i) {
    const Tensor values = chunks[i].index_select(0, settings.row);
    const Tensor best = values.amax(1, /*keepdim=*/true);
    const Tensor below_best = values.sub(best.clamp_min(lowest)).clamp_min_(lowest);
    const Tensor raw = below_best.exp().sum(1, /*keepdim=*/true);
    const Tensor tempered = below_best.mul(settings.scale).exp_().sum(1, /*keepdim=*/true);
    summaries.select(1, i).copy_(at::cat({best, raw, tempered}, 1));
  }
}

Launch Sample::launch(const CompiledKernel& /*kernel*/) const {
  return {{size_of(out, 0), 1},
          {given.logits, given.requests, given.summaries, out, size_of(given.logits, 1)}};
}

void Sample::twin() const {
  const Tensor& logits = given.logits;
  // Its scratch is up to fifty bytes for each logit.
  constexpr std::int64_t most_draws = 256;
  const auto results = out.split(most_draws);
  const auto parts = given.requests.view({-1, request_words}).split(most_draws);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Settings settings(parts[i], logits.size(1));
    results[i].copy_(sample_by_sorting(logits.index_select(0, settings.row), settings));
  }
}

void check_sampler_kernels(Kernels& kernels) {
  constexpr int vocabulary = 9001;
  using enum LogprobKind;
  const std::array<SamplingOptions, 6> all{{
      {.temperature = 0, .logprobs = raw},
      {.temperature = 1, .logprobs = processed},
      {.temperature = 2, .top_k = 40, .logprobs = processed},
      {.temperature = 0.8, .top_p = 0.7, .logprobs = processed},
      {.temperature = 1.5, .min_p = 0.1, .logprobs = tempered},
      {.temperature = 2, .top_k = 90, .top_p = 0.8, .min_p = 0.02, .logprobs = processed},
  }};
  Upload::Words words;
  for (int i = 0; i < std::ssize(all); ++i)
    DrawRequest({i % 3, &all[i], 0.93 - 0.17 * i}, vocabulary).append_to(words);
  const auto summarise = [&](RandomData& data) {
    return Summarise{data.exact({3, vocabulary}, 4), data.place().upload(words),
                     data.exact(Summarise::sizes_for(std::ssize(all), vocabulary))};
  };
  kernels.check(summarise);
  kernels.check([&](RandomData& data) {
    const Summarise given = summarise(data);
    given.twin();
    return Sample{given, data.exact({std::ssize(all), 3})};
  });
}

}  // namespace rollmark::libtorch
