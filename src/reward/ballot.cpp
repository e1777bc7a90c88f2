#include "reward/ballot.h"

#include <algorithm>

#include "base/strings.h"
#include "math/grader.h"
#include "reward/verifiers/answers/phrase.h"

namespace rollmark {
namespace {

/// Equal for rollouts that give one answer. Where a verifier finds none, as for code, it is the
/// text.
std::optional<std::string> vote_key_of(const std::string& kind, const Score& score,
                                       const Trajectory& trajectory) {
  if (score.answer)
    return kind == "match" ? phrase_key(*score.answer) : math::vote_key(*score.answer);
  if (kind == "math" || score.status != ScoreStatus::ok) return std::nullopt;
  return std::string(trimmed(trajectory.final_response.value_or(trajectory.response)));
}

}  // namespace

std::optional<Ballot> ballot_of(const Trajectory& trajectory,
                                const std::map<std::string, std::string>& verifiers) {
  Trajectory graded;
  std::ranges::copy_if(trajectory.scores, std::back_inserter(graded.scores),
                       [&verifiers](const Score& score) { return verifiers.contains(score.name); });
  if (trajectory.failed() || graded.scores.empty()) return std::nullopt;
  for (Score& score : graded.scores) score.is_verdict = true;
  const auto found =
      std::ranges::find_if(graded.scores, [](const Score& one) { return one.answer.has_value(); });
  const Score& voter = found == graded.scores.end() ? graded.scores[0] : *found;
  Ballot ballot;
  ballot.key = vote_key_of(verifiers.at(voter.name), voter, trajectory);
  ballot.correct = graded.correct().value_or(false);
  return ballot;
}

std::optional<std::string> answer_key_of(const Trajectory& trajectory,
                                         const std::map<std::string, std::string>& verifiers) {
  if (trajectory.failed()) return std::nullopt;
  if (const std::optional<Ballot> ballot = ballot_of(trajectory, verifiers)) return ballot->key;
  const std::string text = trajectory.final_response.value_or(trajectory.response);
  const auto answer =
      math::final_answer_of({text, trajectory.finish_reason == FinishReason::length});
  return answer ? std::optional(math::vote_key(*answer)) : std::nullopt;
}

}  // namespace rollmark
