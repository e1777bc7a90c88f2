#pragma once

#include <memory>
#include <span>

#include "engine/engine_job.h"

namespace rollmark {

/// Asks a device for a plan's readings, and hands each answer to its job.
class JobOutputs final : public OutputSink {
 public:
  JobOutputs(const Plan& plan, std::span<const std::unique_ptr<EngineJob>> jobs,
             std::span<Sampler> samplers)
      : plan_(plan), jobs_(jobs), samplers_(samplers) {}

  OutputRequests wanted() const {
    OutputRequests all;
    for (const Reading& reading : plan_.logit_readings)
      all.logits.push_back(jobs_[reading.job]->logits_request(reading.output));
    for (const Reading& reading : plan_.state_readings)
      all.states.push_back(jobs_[reading.job]->state_request(reading.output));
    return all;
  }

  void take_logits(int index, std::span<const float> logits, int worker) override {
    const Reading& reading = plan_.logit_readings[index];
    jobs_[reading.job]->take_logits(reading.read, logits, samplers_[worker]);
  }

  void take_draw(int index, Draw draw, float best_logprob) override {
    const Reading& reading = plan_.logit_readings[index];
    jobs_[reading.job]->take_draw(reading.read, draw, best_logprob);
  }

  void take_state(int index, std::span<const float> state) override {
    jobs_[plan_.state_readings[index].job]->take_state(state);
  }

 private:
  const Plan& plan_;
  std::span<const std::unique_ptr<EngineJob>> jobs_;
  std::span<Sampler> samplers_;
};

}  // namespace rollmark
