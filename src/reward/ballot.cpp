#include "reward/ballot.h"

#include <algorithm>

#include "base/strings.h"
#include "math/grader.h"
#include "reward/verifiers/answers/phrase.h"

namespace rollmark {
namespace {

std::optional<Vote> math_vote(const std::optional<std::string>& answer) {
  if (!answer) return std::nullopt;
  return Vote{math::vote_key(*answer), answer};
}

/// For a verifier that names no answer. The user's own may well grade one that the text states.
Vote vote_for_text(const std::string& kind, const std::string& text) {
  const bool grades_the_whole = kind == "code" || kind == "instructions" || kind == "json";
  // In a cut text, only a box or a statement counts, and never a last value.
  const std::optional<Vote> stated =
      grades_the_whole ? std::nullopt
                       : math_vote(math::final_answer_of({text + "\n\n", /*is_cut=*/true}));
  return stated.value_or(Vote{std::string(trimmed(text))});
}

}  // namespace

std::optional<Vote> vote_of(const Trajectory& trajectory,
                            const std::map<std::string, std::string>& verifiers) {
  if (trajectory.failed()) return std::nullopt;
  const Score* voter = nullptr;
  for (const Score& score : trajectory.scores) {
    if (!verifiers.contains(score.name)) continue;
    if (voter == nullptr || (score.answer && !voter->answer)) voter = &score;
  }
  const std::string& text =
      trajectory.final_response ? *trajectory.final_response : trajectory.response;
  if (voter == nullptr)
    return math_vote(
        math::final_answer_of({text, trajectory.finish_reason == FinishReason::length}));
  const std::string& kind = verifiers.at(voter->name);
  if (voter->answer && kind == "match") return Vote{phrase_key(*voter->answer), voter->answer};
  if (voter->answer || kind == "math" || voter->status != ScoreStatus::ok)
    return math_vote(voter->answer);
  return vote_for_text(kind, text);
}

std::optional<Ballot> ballot_of(const Trajectory& trajectory,
                                const std::map<std::string, std::string>& verifiers) {
  Trajectory graded;
  std::ranges::copy_if(trajectory.scores, std::back_inserter(graded.scores),
                       [&verifiers](const Score& score) { return verifiers.contains(score.name); });
  if (trajectory.failed() || graded.scores.empty()) return std::nullopt;
  for (Score& score : graded.scores) score.is_verdict = true;
  Ballot ballot;
  if (std::optional<Vote> vote = vote_of(trajectory, verifiers)) ballot.key = std::move(vote->key);
  ballot.correct = graded.correct().value_or(false);
  return ballot;
}

}  // namespace rollmark
