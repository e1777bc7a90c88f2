#pragma once

#include <exception>
#include <functional>
#include <future>
#include <optional>

#include "engine/sampler.h"
#include "engine/scheduler.h"
#include "engine/stop_matcher.h"
#include "rollmark/engine.h"

namespace rollmark {

/// The bytes that a token stands for. It lets the engine stop on a text with no tokenizer.
using TokenBytes = std::function<std::string(Token)>;

/// What bounds every request of one engine.
struct GenerationLimits {
  EngineInfo info;
  /// The most tokens that the cache holds.
  std::int64_t cache_tokens;
  TokenBytes token_bytes;
};

/// A request from its arrival to its result.
class GenerationJob : public Job {
 public:
  /// A request that cannot be served is over from the start.
  GenerationJob(GenerateRequest request, const GenerationLimits& limits);

  std::future<Generation> future() { return promise_.get_future(); }
  bool keeps_cache() const { return request_.keep_cached; }
  bool is_over() const { return failure_ || finish_reason_; }

  /// Samples the next token. Whatever goes wrong fails this job only.
  void advance(Sampler& sampler, std::span<const float> logits);
  void notice_cancellation();
  void fail_with(std::exception_ptr failure);
  /// Hands the result or the failure to the future.
  void deliver();

 private:
  void check_request() const;
  void check_cache_room() const;
  std::span<const Token> generated() const;
  std::optional<FinishReason> finish_reason_after(Token token);

  GenerateRequest request_;
  const GenerationLimits& limits_;
  std::vector<float> logprobs_;
  StopMatcher stop_matcher_;
  std::optional<FinishReason> finish_reason_;
  std::exception_ptr failure_;
  std::promise<Generation> promise_;
};

}  // namespace rollmark
