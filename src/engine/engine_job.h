#pragma once

#include <exception>

#include "core/finish_rule.h"
#include "engine/sampler.h"
#include "engine/scheduler.h"
#include "rollmark/engine.h"

namespace rollmark {

/// What bounds every request of one engine.
struct JobLimits {
  EngineInfo info;
  /// The most tokens that the cache holds.
  std::int64_t cache_tokens;
  TokenBytes token_bytes;

  /// Throws if the cache cannot hold so many tokens. Cutting the sequence instead would make
  /// results depend on the size of the cache.
  void check_cache_room(std::size_t tokens) const;
};

/// A request from its arrival to its result. One that cannot be served is over from the start.
class EngineJob : public Job {
 public:
  explicit EngineJob(std::stop_token stop) : stop_(std::move(stop)) {}
  virtual ~EngineJob() = default;

  virtual bool keeps_cache() const { return false; }
  /// If a stop is possible here, its pages are kept until then.
  virtual std::stop_token lease_end() const { return {}; }
  /// Hears after each pass what one of its tokens took.
  virtual void note_pass(double /*seconds_each*/) {}
  bool is_over() const { return failure || is_finished(); }

  /// Takes the logits for one of its reads. Several threads may bring different ones at once.
  virtual void take_logits(int read, std::span<const float> logits, Sampler& sampler) = 0;
  /// Takes the state for its next read.
  virtual void take_state(std::span<const float> /*state*/) {}

  void notice_cancellation();
  void fail_with(std::exception_ptr cause);
  /// Hands the result or the failure to the future.
  virtual void deliver() = 0;

 protected:
  virtual bool is_finished() const = 0;

  std::exception_ptr failure;

 private:
  std::stop_token stop_;
};

}  // namespace rollmark
