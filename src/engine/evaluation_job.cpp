#include "engine/evaluation_job.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/fail.h"
#include "rollout/sampling.h"

namespace rollmark {

void check_request(const EvaluateRequest& request, int vocabulary_size, int max_context) {
  if (std::ssize(request.tokens) > max_context) {
    fail(ErrorCode::capacity, "The text has {} tokens, and the model's context has {}. Shorten it.",
         request.tokens.size(), max_context);
  }
  for (const Token id : request.tokens) check_token(id, vocabulary_size, "The text");
  const std::vector<int>& positions = request.positions;
  if (positions.empty() || !std::ranges::is_sorted(positions) || positions.front() < 0 ||
      positions.back() >= std::ssize(request.tokens)) {
    fail(ErrorCode::input, "The text has no token at which the model can be read.");
  }
}

void add_state(const EvaluateRequest& request, std::span<const float> state,
               std::vector<float>& outputs) {
  if (request.readout == Readout::mean_state) {
    const auto count = static_cast<float>(request.positions.size());
    outputs.resize(state.size());
    for (std::size_t i = 0; i < state.size(); ++i) outputs[i] += state[i] / count;
  } else if (request.readout == Readout::max_state && !outputs.empty()) {
    for (std::size_t i = 0; i < state.size(); ++i) {
      if (state[i] > outputs[i] || std::isnan(state[i])) outputs[i] = state[i];
    }
  } else {
    outputs.insert(outputs.end(), state.begin(), state.end());
  }
}

EvaluationJob::EvaluationJob(EvaluateRequest request, const JobLimits& limits,
                             std::vector<Token> candidates)
    : EngineJob(request.caller.stop),
      request_(std::move(request)),
      candidates_(std::move(candidates)) {
  try {
    check_request(request_, limits.info.vocabulary_size, limits.info.max_context);
    for (const Token id : candidates_) check_token(id, limits.info.vocabulary_size, "A label");
    if (std::ssize(request_.tokens) > limits.short_context) short_context = 0;
    // Later tokens change nothing else that is read.
    request_.tokens.resize(request_.positions.back() + 1);
  } catch (...) {
    fail_with(std::current_exception());
    return;
  }
  if (request_.caller.meter) request_.caller.meter->requested += std::ssize(request_.tokens);
  tokens = std::move(request_.tokens);
  reads = request_.positions;
  needs_logits = request_.readout == Readout::best_logprobs || !candidates_.empty();
  if (needs_logits) outputs_.resize(reads.size() * std::max<std::size_t>(candidates_.size(), 1));
}

LogitsRequest EvaluationJob::logits_request(int output) const {
  // A GPU hands over a row of logits only where a processor needs it.
  static const SamplingOptions on_host{
      .processors = {[](std::span<const Token>, std::span<float>) {}}};
  return {.output = output, .sampling = candidates_.empty() ? nullptr : &on_host, .uniform = 0};
}

std::stop_token EvaluationJob::lease_end() const {
  return request_.caller.meter ? request_.caller.meter->keep_until : std::stop_token();
}

void EvaluationJob::note_pass(double seconds_each) {
  if (!request_.caller.meter || computed_tokens == 0) return;
  request_.caller.meter->charge(std::exchange(computed_tokens, 0), seconds_each);
}

void EvaluationJob::take_logits(int read, std::span<const float> logits, Sampler& sampler) {
  const float best_logprob = sampler.best_logprob(logits);
  if (candidates_.empty()) {
    outputs_[read] = best_logprob;
    return;
  }
  const float best = std::ranges::max(logits);
  std::size_t place = read * candidates_.size();
  for (const Token id : candidates_) outputs_[place++] = logits[id] - best + best_logprob;
}

void EvaluationJob::take_draw(int read, Draw /*draw*/, float best_logprob) {
  outputs_[read] = best_logprob;
}

void EvaluationJob::take_state(std::span<const float> state) {
  add_state(request_, state, outputs_);
}

void EvaluationJob::deliver() {
  if (failure) return promise_.set_exception(std::move(failure));
  promise_.set_value(std::move(outputs_));
}

}  // namespace rollmark
