#pragma once

#include "io/columns.h"
#include "io/response_set.h"
#include "session/session.h"

namespace rollmark {

/// The manifest of the run whose folder is all of the data, and is read as it is. Otherwise unset.
std::optional<Manifest> source_run(const DataOptions& data);
/// Whether there is a source run, and no limit or shard leaves out any of its groups.
bool is_whole_run(const DataOptions& data);

/// The config with the source run's values for those options of scoring that it does not set.
RunConfig with_options_of_source(RunConfig config);

/// What `score` will write into a folder. All rows are checked before any is scored.
class ScoringPlan {
 public:
  ScoringPlan(const RunConfig& config, const Session& session, const std::stop_token& stop);

  const ResponseSet& responses() const { return responses_; }
  /// From a whole run, it is the one that `run` would have written with the new rewards.
  const Manifest& manifest() const { return manifest_; }
  /// The run's verifiers, by their names, where the new rewards have none. Their stored scores stay
  /// with a weight of 0, so that the folder still knows which rollouts are right.
  const std::map<std::string, std::string>& kept_verifiers() const { return kept_verifiers_; }

 private:
  void inspect(const Json& row, const std::string& place);
  void refuse_missing_columns() const;
  Manifest manifest_of_rows() const;
  Manifest manifest_of_run(Manifest run) const;
  void keep_verifiers(const Manifest& run);

  const RunConfig& config_;
  const RewardSet& rewards_;
  CoverageCheck coverage_;
  /// Of the first row, for a message.
  std::shared_ptr<const Json> first_row_;
  std::string first_place_;
  std::set<Meaning> meanings_;
  /// What all rows have.
  RowLayout layout_{.has_tools = true, .has_parts = true, .is_given = true};
  bool has_any_parts_ = false;

  ResponseSet responses_;
  std::map<std::string, std::string> kept_verifiers_;
  Manifest manifest_;
};

}  // namespace rollmark
