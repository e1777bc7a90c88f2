#pragma once

#include "engine/generation_job.h"
#include "engine/ngram_table.h"
#include "engine/planned_pass.h"

namespace rollmark {

/// Fills the spare rows of a small pass with guesses of the next tokens.
///
/// A draw depends only on its seed, its position and its logits, and those have the same bits in
/// any batch. So a guess that equals the draw has saved a pass, and has changed nothing.
class Drafter {
 public:
  /// Call it before a pass is planned.
  void propose(const Jobs& jobs, const PrefixTree& tree, int batch_tokens);
  /// Call it after that pass. Each job keeps the guesses that were right.
  void settle(PrefixTree& tree);
  /// Learns a job's response, for the rest of its group.
  void remember(EngineJob& job);

 private:
  void catch_up(GenerationJob& job);

  NgramTable table_;
  std::vector<std::shared_ptr<GenerationJob>> drafting_;
};

}  // namespace rollmark
