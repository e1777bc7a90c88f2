#include "engine/generation_job.h"

#include <algorithm>
#include <cmath>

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
    await_next_token();
  } catch (...) {
    fail_with(std::current_exception());
  }
}

bool GenerationJob::awaits_draw() const {
  return reads_under_way > 0 && !is_over() && !finish_rule_.is_at_limit();
}

void GenerationJob::restart() {
  EngineJob::restart();
  await_next_token();
}

double GenerationJob::next_uniform() const { return uniform_at(request_.seed, tokens.size()); }

LogitsRequest GenerationJob::logits_request(int output) const {
  return {.output = output, .sampling = &request_.sampling, .uniform = next_uniform()};
}

void GenerationJob::take_logits(int read, std::span<const float> logits, Sampler& sampler) {
  try {
    const Draw draw = sampler.sample(logits, request_.sampling, generated(), next_uniform());
    take_draw(read, draw, request_.sampling.best_logprobs ? sampler.best_logprob(logits) : 0);
  } catch (...) {
    fail_with(std::current_exception());
  }
}

void GenerationJob::take_draw(int /*read*/, Draw draw, float best_logprob) {
  try {
    if (std::isnan(best_logprob)) refuse_broken_logits();
    tokens.push_back(draw.token);
    logprobs_.push_back(draw.logprob);
    if (request_.sampling.best_logprobs) best_logprobs_.push_back(best_logprob);
    if (request_.on_token) request_.on_token(draw.token);
    finish_reason_ = finish_rule_.after(draw.token);
    await_next_token();
    // Beside this read, the next may have been planned already.
    reads_done = reads_under_way - 1;
  } catch (...) {
    fail_with(std::current_exception());
  }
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
  return std::span(tokens).last(logprobs_.size());
}

}  // namespace rollmark
