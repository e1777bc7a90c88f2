#pragma once

#include <deque>
#include <functional>
#include <stop_token>
#include <unordered_map>

#include "base/json.h"
#include "io/problem_ids.h"
#include "io/spool.h"
#include "rollmark/config.h"

namespace rollmark {

/// Rows with one response each, grouped by their problem: see docs/score.md. They wait in a
/// temporary file, and memory holds an index.
class ResponseSet final : public ProblemIds {
 public:
  using Inspector = std::function<void(const Json& row, const std::string& place)>;

  /// `inspect` sees each row, after a list of responses has become several. A shard takes whole
  /// groups.
  ResponseSet(const DataOptions& options, const Inspector& inspect, const std::stop_token& stop);

  struct Rows {
    /// No other group has it.
    std::shared_ptr<const Json> id;
    /// Of its first row.
    std::string place;
    std::vector<std::shared_ptr<const Json>> rows;
  };

  std::size_t size() const override { return groups_.size(); }
  std::optional<std::size_t> index_of(const std::string& id) const override;
  /// Thread-safe.
  Rows at(std::size_t index) const;
  std::size_t rows_in(std::size_t index) const { return groups_[index].size; }

  /// The responses of the largest group, over all shards.
  int largest_group() const { return largest_group_; }
  /// Of the rows of all shards.
  const std::string& fingerprint() const { return fingerprint_; }

 private:
  struct Members {
    std::uint32_t first = 0;
    std::uint32_t last = 0;
    std::uint32_t size = 0;
    int responses = 0;
    /// Its place among the groups of all shards.
    std::uint32_t number = 0;
    /// An earlier group has its id.
    int suffixes = 0;
  };
  struct RowKeys;

  RowKeys keys_of(const Json& row, std::optional<std::int64_t> list) const;
  void form_groups(const std::deque<RowKeys>& keys);
  void claim_ids(const std::stop_token& stop);
  Json id_of(const Members& group, const Json& first_row) const;
  Json row_at(std::uint32_t row) const;

  const DataOptions& options_;
  /// Each row's place, a zero byte, and its JSON.
  Spool spool_;
  /// For each row, the next of its group.
  std::vector<std::uint32_t> next_;
  std::deque<Members> groups_;
  /// By a hash of the id.
  std::unordered_map<std::uint64_t, std::uint32_t> by_id_;
  int largest_group_ = 0;
  std::string fingerprint_;
};

}  // namespace rollmark
