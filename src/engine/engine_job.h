#pragma once

#include <exception>

#include "engine/known_draws.h"
#include "engine/sampler.h"
#include "engine/scheduler.h"
#include "rollmark/engine.h"
#include "rollout/finish_rule.h"

namespace rollmark {

/// What bounds every request of one engine.
struct JobLimits {
  EngineInfo info;
  TokenBytes token_bytes;
  /// See `Job`.
  int short_context;
};

/// A request from its arrival to its result. One that cannot be served is over from the start.
class EngineJob : public Job {
 public:
  explicit EngineJob(std::stop_token stop) : stop_(std::move(stop)) {}
  virtual ~EngineJob() = default;

  virtual bool keeps_cache() const { return false; }
  /// If a stop is possible here, its pages are kept until then.
  virtual std::stop_token lease_end() const { return {}; }
  virtual void leave_draws(KnownDraws& /*known*/) {}
  /// Before its first pass.
  virtual void reuse_draws(const KnownDraws& /*known*/) {}
  /// Hears after each pass what one of its tokens took.
  virtual void note_pass(double /*seconds_each*/) {}
  bool is_over() const { return has_failed_ || is_finished(); }

  /// Whether the running pass draws a token of it, after which it may go on.
  virtual bool awaits_draw() const { return false; }
  /// Forgets its pages, and the reads that have given nothing yet.
  virtual void restart();

  virtual LogitsRequest logits_request(int output) const = 0;
  virtual StateRequest state_request(int row) const { return {.row = row, .request = nullptr}; }

  /// Takes the logits for one of its reads. Several threads may bring different ones at once.
  virtual void take_logits(int read, std::span<const float> logits, Sampler& sampler) = 0;
  /// Takes what a device made of them instead.
  virtual void take_draw(int read, Draw draw, float best_logprob) = 0;
  /// Takes the state for its next read.
  virtual void take_state(std::span<const float> /*state*/) {}

  /// Fails the job if it was cancelled, or the cache cannot hold it. Cutting the sequence instead
  /// would make results depend on the size of the cache.
  void check_in(std::int64_t cache_tokens);
  void fail_with(std::exception_ptr cause);
  /// Hands the result or the failure to the future.
  virtual void deliver() = 0;

  /// Of the reads that were planned, those whose pass has not been collected.
  int reads_under_way = 0;

 protected:
  virtual bool is_finished() const = 0;

  std::exception_ptr failure;

 private:
  std::stop_token stop_;
  /// Delivery takes the failure itself.
  bool has_failed_ = false;
};

}  // namespace rollmark
