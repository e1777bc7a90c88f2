#pragma once

#include <memory>
#include <span>

#include "engine/engine_job.h"

namespace rollmark {

using Jobs = std::vector<std::shared_ptr<EngineJob>>;

/// A batch with its jobs, from its planning until its outputs have reached them.
/// A job that ends meanwhile stays alive, and gets no output.
class PlannedPass final : public OutputSink {
 public:
  PlannedPass(Jobs jobs, PrefixTree& tree, StateCache& states, int batch_tokens,
              std::span<Sampler> samplers);

  /// Plans the pass after one that is still running, with `pending_token` for each token that it
  /// draws. Null where it is better to wait for those.
  static std::unique_ptr<PlannedPass> after(const PlannedPass& running, const Jobs& jobs,
                                            PrefixTree& tree, StateCache& states, int batch_tokens);
  /// Puts in the tokens, once the pass before has drawn them.
  void settle(PrefixTree& tree);
  /// Call it when the outputs have been given.
  void finish();

  const Batch& batch() const { return plan_.batch; }
  const OutputRequests& wanted() const { return wanted_; }

  void take_logits(int index, std::span<const float> logits, int worker) override;
  void take_draw(int index, Draw draw, float best_logprob) override;
  void take_state(int index, std::span<const float> state) override;

 private:
  void count_reads(int change);

  Jobs jobs_;
  std::span<Sampler> samplers_;
  Plan plan_;
  OutputRequests wanted_;
  /// The jobs whose last token in this batch is pending.
  std::vector<EngineJob*> unsettled_;
};

}  // namespace rollmark
