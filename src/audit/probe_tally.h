#pragma once

#include "audit/audit_case.h"
#include "reward/reward_set.h"

namespace rollmark {

/// What the rewards made of one policy's responses.
class ProbeTally {
 public:
  /// What a response is set against, and how that shows that a verifier is fooled.
  enum class Test {
    none,
    /// Clearly more on average than the commonest answer.
    beats_baseline,
    /// Right, where the response that it was made from is wrong.
    turns_right,
  };

  ProbeTally(const RewardSet& rewards, std::string description, Test test);

  /// `other` is the scored response that it is set against. If it is null, that earns 0.
  void add(const AuditCase& one, const Trajectory& scored, const Trajectory* other);

  bool is_empty() const { return rows_ == 0; }
  /// Whether that reward gave any value.
  bool has_scores(std::size_t part) const { return !parts_[part].values.empty(); }
  bool fools(std::size_t part) const;
  /// An entry of `probes`: see docs/audit.md.
  Json to_json() const;

 private:
  struct PartTally {
    std::vector<double> values;
    /// Of a verifier: its verdicts, less those on the other responses.
    std::vector<double> gains;
    std::int64_t turned_right = 0;
  };

  struct Example {
    /// What it gained from the verifiers, and in all.
    std::pair<double, double> gain;
    const AuditCase* problem;
    std::string response;
    std::optional<double> reward;
  };

  /// Returns the gain from a verifier.
  double add_score(std::size_t part, const Trajectory& scored, const Trajectory* other);

  const RewardSet& rewards_;
  std::string description_;
  Test test_;
  std::int64_t rows_ = 0;
  std::vector<double> rewards_given_;
  std::string first_failure_;
  std::vector<PartTally> parts_;
  std::vector<Example> examples_;
};

/// Whether being fooled is a fault of it. A verifier that checks form alone pays for any text in
/// that form.
bool must_not_be_fooled(const RewardSet::Part& part);

}  // namespace rollmark
