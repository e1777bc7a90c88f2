#pragma once

#include <future>
#include <optional>

#include "engine/engine_job.h"
#include "rollout/finish_rule.h"

namespace rollmark {

class GenerationJob final : public EngineJob {
 public:
  GenerationJob(GenerateRequest request, const JobLimits& limits);

  std::future<Generation> future() { return promise_.get_future(); }
  bool keeps_cache() const override { return request_.keep_cached; }
  std::stop_token lease_end() const override { return request_.keep_until; }
  void leave_draws(KnownDraws& known) override;
  void reuse_draws(const KnownDraws& known) override;
  bool awaits_draw() const override;
  void restart() override;

  LogitsRequest logits_request(int output) const override;
  /// These add the next token. Whatever goes wrong fails this job only.
  void take_draw(int read, Draw draw, float best_logprob) override;
  void take_logits(int read, std::span<const float> logits, Sampler& sampler) override;
  void deliver() override;

  /// Without any draft.
  std::span<const Token> generated() const;

  /// A draft is guesses at the end of `tokens`, for one pass. Each has a read.
  int draft_size() const { return draft_size_; }
  bool can_draft() const;
  void add_guess(Token token);
  /// Takes the pass's draws for as long as the guesses before them were right.
  void settle_draft(PrefixTree& tree);
  /// How many of its tokens the drafter has seen.
  std::size_t learnt = 0;

 private:
  /// What a read gave, while it is not known whether its tokens are the real ones.
  struct Outcome : KnownDraw {
    std::exception_ptr failure{};
  };

  void add_token(const Outcome& outcome);
  std::vector<Token> take_draft();
  bool is_finished() const override { return finish_reason_.has_value(); }
  void check_request() const;
  void await_next_token();

  GenerateRequest request_;
  const JobLimits& limits_;
  std::vector<float> logprobs_;
  std::vector<float> best_logprobs_;
  /// Its draws are noted only if it has a key, which needs a lease.
  std::optional<std::string> draws_key_;
  std::vector<KnownDraw> draws_;
  int draft_size_ = 0;
  /// One for each read, while it has a draft.
  std::vector<Outcome> outcomes_;
  FinishRule finish_rule_;
  std::optional<FinishReason> finish_reason_;
  std::promise<Generation> promise_;
};

}  // namespace rollmark
