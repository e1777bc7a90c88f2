#include "rollout/sampling.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/fail.h"

namespace rollmark {
namespace {

void require(bool holds, std::string_view option, double value, std::string_view range) {
  if (!holds) fail(ErrorCode::usage, "{} is {}, and must be {}.", option, value, range);
}

}  // namespace

void validate(const SamplingOptions& options) {
  require(options.temperature >= 0 && options.temperature <= 1e6, "--temperature",
          options.temperature, "from 0 (greedy) to 1000000");
  require(options.top_k >= 0, "--top-k", options.top_k, "positive, or 0 for off");
  require(options.top_p > 0 && options.top_p <= 1, "--top-p", options.top_p,
          "above 0 and at most 1 (off)");
  require(options.min_p >= 0 && options.min_p <= 1, "--min-p", options.min_p, "from 0 (off) to 1");
  require(options.max_tokens >= 1, "--max-tokens", options.max_tokens, "at least 1");
  if (std::ranges::any_of(options.stop, &std::string::empty)) {
    fail(ErrorCode::usage, "--stop is empty. Give a text, or leave the option out.");
  }
}

void check_token(Token id, std::size_t vocabulary_size, std::string_view what) {
  if (id < 0 || std::cmp_greater_equal(id, vocabulary_size)) {
    fail(ErrorCode::usage, "{} holds the token id {}, but the model's ids end at {}.", what, id,
         vocabulary_size - 1);
  }
}

LogitsProcessor logit_bias(std::map<Token, float> bias) {
  return [bias = std::move(bias)](std::span<const Token>, std::span<float> logits) {
    for (const auto& [id, amount] : bias) {
      check_token(id, logits.size(), "The logit bias");
      logits[id] += amount;
    }
  };
}

LogitsProcessor allow_only(std::vector<Token> ids) {
  if (ids.empty()) fail(ErrorCode::usage, "The allow-list is empty. Allow at least one id.");
  return [ids = std::move(ids)](std::span<const Token>, std::span<float> logits) {
    std::vector<float> kept;
    kept.reserve(ids.size());
    for (const Token id : ids) {
      check_token(id, logits.size(), "The allow-list");
      kept.push_back(logits[id]);
    }
    std::ranges::fill(logits, -std::numeric_limits<float>::infinity());
    for (std::size_t i = 0; i < ids.size(); ++i) logits[ids[i]] = kept[i];
  };
}

}  // namespace rollmark
