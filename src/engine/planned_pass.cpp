#include "engine/planned_pass.h"

#include <algorithm>

namespace rollmark {
namespace {

/// Samples that are still alike must know their tokens, and so would miss the next pass.
bool few_would_wait(const std::vector<EngineJob*>& drawing, const PrefixTree& tree) {
  const auto waits = [&tree](const EngineJob* job) { return !tree.can_await(job->path); };
  return 8 * std::ranges::count_if(drawing, waits) <= std::ssize(drawing);
}

}  // namespace

PlannedPass::PlannedPass(Jobs jobs, PrefixTree& tree, StateCache& states, int batch_tokens,
                         std::span<Sampler> samplers)
    : jobs_(std::move(jobs)), samplers_(samplers) {
  std::vector<Job*> queue;
  queue.reserve(jobs_.size());
  for (const auto& job : jobs_) queue.push_back(job.get());
  plan_ = plan_batch(queue, tree, states, batch_tokens);
  for (const Reading& reading : plan_.logit_readings)
    wanted_.logits.push_back(jobs_[reading.job]->logits_request(reading.output));
  for (const Reading& reading : plan_.state_readings)
    wanted_.states.push_back(jobs_[reading.job]->state_request(reading.output));
  count_reads(1);
}

std::unique_ptr<PlannedPass> PlannedPass::after(const PlannedPass& running, const Jobs& jobs,
                                                PrefixTree& tree, StateCache& states,
                                                int batch_tokens) {
  // A recurrent state is found by its tokens, so none may be pending.
  if (states.capacity() > 0) return nullptr;
  std::vector<EngineJob*> drawing;
  for (const auto& job : jobs) {
    if (job->awaits_draw()) drawing.push_back(job.get());
  }
  // With no work left over, the batch would lack the requests that come during this pass.
  const bool has_work = !drawing.empty() || running.batch().row_count() == batch_tokens;
  if (!has_work || !few_would_wait(drawing, tree)) return nullptr;

  for (EngineJob* job : drawing) {
    job->reads = {static_cast<int>(job->tokens.size())};
    job->reads_done = 0;
    job->tokens.push_back(pending_token);
  }
  auto next = std::make_unique<PlannedPass>(jobs, tree, states, batch_tokens, running.samplers_);
  // The drawn token will take the same place, which the batch points to.
  for (EngineJob* job : drawing) {
    if (job->path.length == std::ssize(job->tokens)) next->unsettled_.push_back(job);
    job->tokens.pop_back();
  }
  return next->batch().spans.empty() ? nullptr : std::move(next);
}

void PlannedPass::settle(PrefixTree& tree) {
  for (EngineJob* job : unsettled_) {
    // A job whose draw failed runs its row with the token 0.
    job->tokens.resize(job->path.length);
    tree.settle(job->path, job->tokens.back());
  }
}

void PlannedPass::finish() { count_reads(-1); }

void PlannedPass::count_reads(int change) {
  for (const Reading& reading : plan_.logit_readings) jobs_[reading.job]->reads_under_way += change;
  for (const Reading& reading : plan_.state_readings) jobs_[reading.job]->reads_under_way += change;
}

void PlannedPass::take_logits(int index, std::span<const float> logits, int worker) {
  const Reading& reading = plan_.logit_readings[index];
  EngineJob& job = *jobs_[reading.job];
  if (!job.is_over()) job.take_logits(reading.read, logits, samplers_[worker]);
}

void PlannedPass::take_draw(int index, Draw draw, float best_logprob) {
  const Reading& reading = plan_.logit_readings[index];
  EngineJob& job = *jobs_[reading.job];
  if (!job.is_over()) job.take_draw(reading.read, draw, best_logprob);
}

void PlannedPass::take_state(int index, std::span<const float> state) {
  EngineJob& job = *jobs_[plan_.state_readings[index].job];
  if (!job.is_over()) job.take_state(state);
}

}  // namespace rollmark
