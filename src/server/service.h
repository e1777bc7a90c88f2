#pragma once

#include <atomic>
#include <optional>

#include "session/session.h"

namespace rollmark {

inline constexpr RowLayout session_layout{
    .has_tools = true, .has_row_reader = true, .has_parts = true};

/// Scores or rolls out the rows that callers bring, on one Session.
/// Thread-safe. What several callers ask of one model shares its batches.
class Service {
 public:
  /// Without a model in the config it only scores. `stop` ends the loading.
  Service(const RunConfig& config, const ModelSource::Note& note, const std::stop_token& stop);

  std::vector<std::string> logged_scores() const { return session_.logged_scores(); }
  bool skips_rows() const { return session_.skips_rows(); }
  const RunConfig& config() const { return session_.config(); }

  /// One response for each row, with its scores. A row that has none gets failed scores.
  /// `columns` names the rows' columns. Throws, naming the row, if one cannot be read.
  std::vector<Trajectory> score(Json rows, const DataOptions& columns,
                                const std::stop_token& stop) const;

  /// The config with a caller's sampling options, and a fresh seed unless they have one. Throws
  /// for any other option, so a caller cannot name a model, a file, an address or a tool.
  RunConfig with_sampling(const Json& options) const;

  struct Rollouts {
    /// As in rollouts.jsonl.
    std::vector<Json> rows;
    std::int64_t failed = 0;
    std::int64_t generated_tokens = 0;
  };
  /// `config` comes from `with_sampling`. Throws, naming the row, if one is no problem.
  Rollouts roll_out(const Json& rows, const RunConfig& config, const std::stop_token& stop) const;

  /// Throws if it has no model.
  agent::Model model_for_agents() const;
  /// A random stream that no earlier caller has had.
  std::uint64_t new_stream() const;

  /// The rows of a recorded session, whose `columns` a client gave. Throws if they are not fit.
  std::pair<ProblemRow, RolloutGroup> finish_episode(const Json& columns, Trajectory episode,
                                                     const std::stop_token& stop) const;
  /// For the folder of those rows.
  Manifest manifest_of_sessions(const std::stop_token& stop) const;
  std::optional<Tokenizer> tokenizer() const { return session_.policy()->files().tokenizer; }

 private:
  bool covers(const ProblemRow& row) const;
  ProblemRow problem_at(const Json& rows, std::size_t index) const;

  Session session_;
  std::optional<GroupMaker> maker_;
  mutable std::atomic<int> seeds_given_ = 0;
};

}  // namespace rollmark
