#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "rollmark/sequence.h"

namespace rollmark {

/// Which distribution a stored log-probability belongs to.
enum class LogprobKind {
  raw,        ///< The model's own.
  tempered,   ///< After the temperature.
  processed,  ///< After the logits processors and the filters too: the one sampled from.
};

/// Edits the next token's logits, given the ids generated so far. Minus infinity forbids an id.
/// It is called from several threads at once. If it throws, only that request fails.
using LogitsProcessor =
    std::function<void(std::span<const Token> generated, std::span<float> logits)>;

/// Adds a number to the logit of each given id.
LogitsProcessor logit_bias(std::map<Token, float> bias);

/// Forbids every id but the given ones.
LogitsProcessor allow_only(std::vector<Token> ids);

/// Applied in this order: processors, temperature, top-k, top-p, min-p.
/// A filter keeps all the tokens that tie with the last one it keeps.
struct SamplingOptions {
  /// 0 is greedy.
  double temperature = 0.7;
  /// Keeps the k likeliest tokens. 0 is off.
  int top_k = 0;
  /// Keeps the fewest likeliest tokens whose probabilities add up to p. 1 is off.
  double top_p = 1;
  /// Keeps the tokens at least this fraction as likely as the likeliest. 0 is off.
  double min_p = 0;
  int max_tokens = 1024;
  /// Ends the response with the token that completes one of these texts.
  std::vector<std::string> stop{};
  /// Ends the response with one of these ids, also under `ignore_eos`.
  std::vector<Token> stop_ids{};
  /// Goes on past the model's end tokens.
  bool ignore_eos = false;
  LogprobKind logprobs = LogprobKind::raw;
  std::vector<LogitsProcessor> processors{};
  /// Also fills `Segment::best_logprobs`.
  bool best_logprobs = false;
};

}  // namespace rollmark
