// What `fit` and the reward `head` share: where a model is read, and how a head is described.
#pragma once

#include <array>
#include <future>
#include <string>

#include "reward/models/head.h"
#include "reward/models/scorer.h"
#include "rollout/reward.h"

namespace rollmark {

enum class HeadKind {
  step,     ///< The chance that each step is right.
  outcome,  ///< The chance that the whole response is right.
  reward,   ///< A Bradley-Terry score of the whole response.
};

constexpr std::array<std::string_view, 3> names_of(HeadKind /*kind*/) {
  return {"step", "outcome", "reward"};
}

inline constexpr const char* head_description_file = "head.json";
inline constexpr const char* head_weights_file = "head.safetensors";

/// Reads a model's states in a response, as that model would have written it.
class HeadInput {
 public:
  HeadInput(Scorer scorer, HeadKind kind, std::string separator,
            HeadPooling pooling = HeadPooling::last);

  const Scorer& scorer() const { return scorer_; }
  const std::string& separator() const { return separator_; }

  /// One state for each of the steps that the group does not have a score for, at its last token,
  /// or one for the response, by the pooling. No state for a response with no step. Notes in
  /// `score` if it was cut. With a head, its values replace the states.
  std::future<std::vector<float>> states(const Group& group, const Trajectory& trajectory,
                                         Score& score, const Head& head = {}) const;

 private:
  /// The places in a response that are read, given where it starts.
  void place_reads(int start, MarkedTokens& input) const;
  std::optional<MarkedTokens> stored_tokens(const Trajectory& trajectory) const;
  MarkedTokens encode(const Group& group, const Trajectory& trajectory) const;

  Scorer scorer_;
  HeadKind kind_;
  std::string separator_;
  HeadPooling pooling_;
};

}  // namespace rollmark
