#include "engine/generation_job.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/fail.h"
#include "base/seeds.h"
#include "rollout/sampling.h"

namespace rollmark {

GenerationJob::GenerationJob(GenerateRequest request, const JobLimits& limits)
    : EngineJob(request.stop),
      request_(std::move(request)),
      limits_(limits),
      finish_rule_(request_.sampling, limits.info, limits.token_bytes, request_.prompt.size()) {
  tokens = std::move(request_.prompt);
  short_context = limits.short_context;
  try {
    check_request();
    if (request_.keep_until.stop_possible() && request_.sampling.processors.empty())
      draws_key_ = KnownDraws::key_of(tokens, request_.sampling);
    await_next_token();
  } catch (...) {
    fail_with(std::current_exception());
  }
}

void GenerationJob::leave_draws(KnownDraws& known) {
  if (draws_key_) known.add(*draws_key_, draws_);
}

void GenerationJob::reuse_draws(const KnownDraws& known) {
  if (!draws_key_) return;
  const auto uniform_of = [this](std::size_t place) {
    return uniform_at(request_.seed, tokens.size() + place);
  };
  for (const KnownDraw& one : known.start_for(*draws_key_, uniform_of)) {
    if (!is_over()) add_token({one});
  }
}

bool GenerationJob::awaits_draw() const {
  return reads_under_way > 0 && !is_over() && !finish_rule_.is_at_limit();
}

void GenerationJob::restart() {
  EngineJob::restart();
  take_draft();
  await_next_token();
  // The weights may be new.
  for (KnownDraw& one : draws_) one.range = {};
}

LogitsRequest GenerationJob::logits_request(int output) const {
  const double uniform = uniform_at(request_.seed, tokens.size());
  return {.output = output, .sampling = &request_.sampling, .uniform = uniform};
}

void GenerationJob::take_logits(int read, std::span<const float> logits, Sampler& sampler) {
  const std::size_t position = tokens.size() - draft_size_ + read;
  Outcome outcome;
  try {
    const double uniform = uniform_at(request_.seed, position);
    outcome.draw = sampler.sample(logits, request_.sampling, generated(), uniform);
    outcome.range = sampler.last_range();
    if (request_.sampling.best_logprobs) outcome.best_logprob = sampler.best_logprob(logits);
  } catch (...) {
    outcome.failure = std::current_exception();
  }
  if (draft_size_ == 0) return add_token(outcome);
  outcomes_[read] = outcome;
}

void GenerationJob::take_draw(int /*read*/, Draw draw, float best_logprob) {
  add_token({{.draw = draw, .best_logprob = best_logprob}});
}

void GenerationJob::add_token(const Outcome& outcome) {
  try {
    if (outcome.failure) std::rethrow_exception(outcome.failure);
    if (std::isnan(outcome.best_logprob)) refuse_broken_logits();
    const auto [token, logprob] = outcome.draw;
    tokens.push_back(token);
    logprobs_.push_back(logprob);
    if (draws_key_) draws_.push_back(outcome);
    if (request_.sampling.best_logprobs) best_logprobs_.push_back(outcome.best_logprob);
    if (request_.on_token) request_.on_token(token);
    finish_reason_ = finish_rule_.after(token);
    await_next_token();
    // Beside this read, the next may have been planned already.
    reads_done = std::max(reads_under_way - 1, 0);
  } catch (...) {
    fail_with(std::current_exception());
  }
}

// A processor may keep state, so it must see only real tokens. Nor may a guess change the RoPE.
bool GenerationJob::can_draft() const {
  return request_.sampling.processors.empty() && draft_size_ + 1 < finish_rule_.room() &&
         (path.is_long || std::ssize(tokens) < short_context);
}

void GenerationJob::add_guess(Token token) {
  reads.push_back(static_cast<int>(tokens.size()));
  tokens.push_back(token);
  ++draft_size_;
  outcomes_.resize(reads.size());
}

std::vector<Token> GenerationJob::take_draft() {
  const auto first = tokens.end() - std::exchange(draft_size_, 0);
  std::vector<Token> guesses(first, tokens.end());
  tokens.erase(first, tokens.end());
  return guesses;
}

void GenerationJob::settle_draft(PrefixTree& tree) {
  const std::vector<Token> guesses = take_draft();
  const int planned = reads_done;
  await_next_token();
  int used = 0;
  for (; used < planned && !is_over(); ++used) {
    if (used > 0 && tokens.back() != guesses[used - 1]) break;
    add_token(outcomes_[used]);
  }
  // Wrong guesses are no part of the cost, which would otherwise depend on timing.
  computed_tokens -= planned - used;
  tree.shorten(path, static_cast<int>(tokens.size()) - 1);
}

void GenerationJob::await_next_token() {
  reads = {static_cast<int>(tokens.size()) - 1};
  reads_done = 0;
}

void GenerationJob::deliver() {
  if (!finish_reason_) {
    promise_.set_exception(std::move(failure));
    return;
  }
  Segment segment{.origin = Origin::sampled, .ids = {generated().begin(), generated().end()}};
  segment.logprobs = std::move(logprobs_);
  segment.best_logprobs = std::move(best_logprobs_);
  promise_.set_value({.segment = std::move(segment),
                      .finish_reason = *finish_reason_,
                      .computed_tokens = computed_tokens});
}

void GenerationJob::check_request() const {
  const EngineInfo& info = limits_.info;
  validate(request_.sampling);
  if (tokens.empty()) fail(ErrorCode::input, "The prompt has no tokens. Give it some text.");
  if (std::ssize(tokens) >= info.max_context) {
    fail(ErrorCode::capacity,
         "The prompt has {} tokens, which leaves no room in the model's context of {}. Shorten it.",
         tokens.size(), info.max_context);
  }
  for (const Token id : tokens) check_token(id, info.vocabulary_size, "The prompt");
  for (const Token id : request_.sampling.stop_ids)
    check_token(id, info.vocabulary_size, "--stop-id");
  if (!request_.sampling.stop.empty() && !limits_.token_bytes) {
    fail(ErrorCode::usage, "Stop texts need a tokenizer, and this engine has none.");
  }
}

std::span<const Token> GenerationJob::generated() const {
  return std::span(tokens).first(tokens.size() - draft_size_).last(logprobs_.size());
}

}  // namespace rollmark
