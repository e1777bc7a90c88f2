#include "engine/sampler.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>

#include "core/fail.h"
#include "device/cpu/logit_ops.h"

namespace rollmark {
namespace {

/// Positive floats are ordered like their bits, so the top bits are a coarse logarithm.
constexpr std::size_t bucket_of(float weight) { return std::bit_cast<std::uint32_t>(weight) >> 19; }

float inverse(double temperature) {
  return static_cast<float>(std::min<double>(1 / temperature, std::numeric_limits<float>::max()));
}

}  // namespace

Draw Sampler::sample(std::span<const float> logits, const SamplingOptions& options,
                     std::span<const Token> generated, double uniform) {
  weights_.resize(logits.size());
  candidates_.resize(logits.size());
  block_sums_.resize((logits.size() + cpu::weight_block - 1) / cpu::weight_block);

  const float model_best = cpu::largest(logits);
  if (!std::isfinite(model_best)) {
    fail(ErrorCode::model,
         "The model's logits are not numbers. Its weights are damaged, or overflow: try --dtype "
         "f32.");
  }
  const std::span<const float> processed = process(logits, options, generated);
  const float best = options.processors.empty() ? model_best : cpu::largest(processed);
  if (!std::isfinite(best)) {
    fail(ErrorCode::usage,
         "The logits processors left no token to sample, or a logit of NaN or +inf.");
  }

  Draw result{.token = 0, .logprob = 0};
  const bool is_greedy = options.temperature == 0;
  if (is_greedy) {
    result.token = static_cast<Token>(std::ranges::find(processed, best) - processed.begin());
  } else {
    result = draw(processed, best, options, uniform);
  }
  if (options.logprobs == LogprobKind::raw) {
    result.logprob = logprob(logits, model_best, 1, result.token);
  } else if (options.logprobs == LogprobKind::tempered && !is_greedy) {
    result.logprob = logprob(logits, model_best, inverse(options.temperature), result.token);
  }
  return result;
}

float Sampler::best_logprob(std::span<const float> logits) {
  weights_.resize(logits.size());
  const float best = cpu::largest(logits);
  if (!std::isfinite(best)) return std::numeric_limits<float>::quiet_NaN();
  return static_cast<float>(-std::log(cpu::exponentiate(logits, best, 1, weights_.data())));
}

std::span<const float> Sampler::process(std::span<const float> logits,
                                        const SamplingOptions& options,
                                        std::span<const Token> generated) {
  if (options.processors.empty()) return logits;
  processed_.assign(logits.begin(), logits.end());
  for (const LogitsProcessor& processor : options.processors) processor(generated, processed_);
  return processed_;
}

Draw Sampler::draw(std::span<const float> logits, float best, const SamplingOptions& options,
                   double uniform) {
  const float scale = inverse(options.temperature);
  double total = cpu::exponentiate(logits, best, scale, weights_.data());
  if (options.top_k > 0 && options.top_k < std::ssize(logits)) {
    const float floor = top_k_floor(logits, options.top_k);
    total = cpu::drop_below(logits, floor, weights_.data(), block_sums_.data());
  }
  auto floor = static_cast<float>(options.min_p);
  if (options.top_p < 1) floor = std::max(floor, top_p_floor(total, options.top_p));
  total = cpu::drop_below(weights_, floor, weights_.data(), block_sums_.data());

  const Token token = pick(uniform * total);
  const double logprob = (logits[token] - best) * scale - std::log(total);
  return {.token = token, .logprob = static_cast<float>(logprob)};
}

/// The k-th largest logit.
float Sampler::top_k_floor(std::span<const float> logits, int k) {
  const std::span<float> top(candidates_.data(), k);
  std::ranges::partial_sort_copy(logits, top, std::greater());
  return top.back();
}

/// The weight of the last token that top-p keeps.
float Sampler::top_p_floor(double total, double p) {
  // All the tokens below this weight together hold less than what top-p drops.
  const double negligible = (1 - p) * total / static_cast<double>(weights_.size()) / 2;
  const std::span<float> candidates(
      candidates_.data(),
      cpu::copy_at_least(weights_, static_cast<float>(negligible), candidates_.data()));

  std::array<double, bucket_of(1.0F) + 1> mass{};
  for (const float weight : candidates) mass[bucket_of(weight)] += weight;
  double wanted = p * total;
  std::size_t bucket = mass.size() - 1;
  for (; bucket > 0 && mass[bucket] < wanted; --bucket) wanted -= mass[bucket];

  const auto others =
      std::ranges::remove_if(candidates, [&](float w) { return bucket_of(w) != bucket; });
  const std::span<float> border(candidates.begin(), others.begin());
  std::ranges::sort(border, std::greater());
  for (const float weight : border) {
    wanted -= weight;
    if (wanted <= 0) return weight;
  }
  return border.empty() ? 0 : border.back();
}

/// The token at which the running sum of weights passes `target`. Rounding may leave the sum
/// short of it, so each scan falls back on the last entry that has weight.
Token Sampler::pick(double target) const {
  const auto scan = [&target](const auto& masses) {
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
    return chosen;
  };
  const std::size_t start = scan(block_sums_) * cpu::weight_block;
  const std::size_t size = std::min(cpu::weight_block, weights_.size() - start);
  return static_cast<Token>(start + scan(std::span(weights_).subspan(start, size)));
}

float Sampler::logprob(std::span<const float> logits, float best, float scale, Token token) {
  const double total = cpu::exponentiate(logits, best, scale, weights_.data());
  return static_cast<float>((logits[token] - best) * scale - std::log(total));
}

}  // namespace rollmark
