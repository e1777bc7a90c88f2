#include "engine/sampler.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "base/fail.h"
#include "base/seeds.h"
#include "device/cpu/logit_ops.h"

namespace rollmark {
namespace {

float inverse(double temperature) {
  return static_cast<float>(std::min<double>(1 / temperature, std::numeric_limits<float>::max()));
}

float logprob(float below_best, float scale, double total) {
  return static_cast<float>(below_best * scale - std::log(total));
}

}  // namespace

void refuse_broken_logits() {
  fail(ErrorCode::model,
       "The model's logits are not numbers. Its weights are damaged, or overflow: try --dtype "
       "f32.");
}

Draw Sampler::sample(std::span<const float> logits, const SamplingOptions& options,
                     std::span<const Token> generated, double uniform) {
  weights_.resize(logits.size());
  block_sums_.resize((logits.size() + cpu::weight_block - 1) / cpu::weight_block);

  const float model_best = cpu::largest(logits);
  if (!std::isfinite(model_best)) refuse_broken_logits();
  const std::span<const float> processed = process(logits, options, generated);
  const float best = options.processors.empty() ? model_best : cpu::largest(processed);
  if (!std::isfinite(best)) {
    fail(ErrorCode::usage,
         "The logits processors left no token to sample, or a logit of NaN or +inf.");
  }

  const bool is_greedy = options.temperature == 0;
  const float scale = is_greedy ? 1 : inverse(options.temperature);
  Draw result{.token = 0, .logprob = 0};
  double total = 0;
  if (is_greedy) {
    result.token = static_cast<Token>(std::ranges::find(processed, best) - processed.begin());
    last_range_ = {0, 1};
  } else {
    total = cpu::exponentiate(processed, best, scale, weights_.data(), block_sums_.data());
    const double kept = filter(processed, total, options);
    result.token = pick(uniform, kept);
    result.logprob = logprob(processed[result.token] - best, scale, kept);
  }
  if (options.logprobs == LogprobKind::processed) return result;
  if (options.logprobs == LogprobKind::tempered && is_greedy) return result;

  const float reported_scale = options.logprobs == LogprobKind::raw ? 1 : scale;
  if (is_greedy || reported_scale != scale || !options.processors.empty()) {
    total = cpu::sum_of_exponentials(logits, model_best, reported_scale);
  }
  result.logprob = logprob(logits[result.token] - model_best, reported_scale, total);
  return result;
}

float Sampler::best_logprob(std::span<const float> logits) {
  const float best = cpu::largest(logits);
  if (!std::isfinite(best)) return std::numeric_limits<float>::quiet_NaN();
  return logprob(0, 1, cpu::sum_of_exponentials(logits, best, 1));
}

std::span<const float> Sampler::process(std::span<const float> logits,
                                        const SamplingOptions& options,
                                        std::span<const Token> generated) {
  if (options.processors.empty()) return logits;
  processed_.assign(logits.begin(), logits.end());
  for (const LogitsProcessor& processor : options.processors) processor(generated, processed_);
  return processed_;
}

/// Zeroes the weights that the filters drop, and returns the total of the others.
double Sampler::filter(std::span<const float> logits, double total,
                       const SamplingOptions& options) {
  if (options.top_k > 0 && options.top_k < std::ssize(logits)) {
    const float floor = top_k_floor(logits, options.top_k);
    total = cpu::drop_below(logits, floor, weights_.data(), block_sums_.data());
  }
  auto floor = static_cast<float>(options.min_p);
  if (options.top_p < 1) floor = std::max(floor, top_p_floor(total, options.top_p));
  if (floor == 0) return total;
  return cpu::drop_below(weights_, floor, weights_.data(), block_sums_.data());
}

/// The k-th largest logit.
float Sampler::top_k_floor(std::span<const float> logits, int k) {
  candidates_.resize(logits.size() + cpu::spare_entries);
  const std::span<float> top(candidates_.data(), k);
  std::ranges::partial_sort_copy(logits, top, std::greater());
  return top.back();
}

/// The weight of the last token that top-p keeps. Each round halves the candidates, on average.
float Sampler::top_p_floor(double total, double p) {
  candidates_.resize(weights_.size() + cpu::spare_entries);
  other_candidates_.resize(candidates_.size());
  // All the tokens below this weight together hold less than what top-p drops.
  const double negligible = (1 - p) * total / static_cast<double>(weights_.size()) / 2;
  std::size_t count =
      cpu::copy_at_least(weights_, static_cast<float>(negligible), candidates_.data());

  double wanted = p * total;
  float floor = 0;
  for (std::uint64_t round = 0; count > 0 && wanted > 0; ++round) {
    const auto place = static_cast<std::size_t>(uniform_at(0, round) * static_cast<double>(count));
    const float pivot = candidates_[place];
    const auto split = cpu::split_at({candidates_.data(), count}, pivot, other_candidates_.data());
    if (split.sum_above >= wanted) {
      candidates_.swap(other_candidates_);
      count = split.above;
    } else {
      const auto ties = static_cast<double>(count - split.above - split.below);
      wanted -= split.sum_above + ties * pivot;
      floor = pivot;
      count = split.below;
    }
  }
  return floor;
}

/// The token at which the running sum of weights passes the uniform's share of the total. Rounding
/// may leave the sum short of it, so each scan falls back on the last entry that has weight.
Token Sampler::pick(double uniform, double total) {
  double target = uniform * total;
  double low = 0;
  double high = total;
  const auto scan = [&](const auto& masses) {
    std::size_t chosen = 0;
    double before = 0;
    double sum = 0;
    for (std::size_t i = 0; i < masses.size() && sum <= target; ++i) {
      if (masses[i] == 0) continue;
      chosen = i;
      before = sum;
      sum += masses[i];
    }
    target -= before;
    low += before;
    high = std::min(high, low + masses[chosen]);
    return chosen;
  };
  const std::size_t start = scan(block_sums_) * cpu::weight_block;
  const std::size_t size = std::min(cpu::weight_block, weights_.size() - start);
  const std::size_t token = start + scan(std::span(weights_).subspan(start, size));
  // Far more than the rounding of these sums.
  constexpr double margin = 1e-12;
  last_range_ = {low / total + margin, high / total - margin};
  return static_cast<Token>(token);
}

}  // namespace rollmark
