#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/json.h"
#include "io/columns.h"
#include "io/problem_ids.h"
#include "io/spool.h"
#include "rollmark/config.h"
#include "rollmark/problem.h"
#include "rollout/rollout_group.h"

namespace rollmark {

struct ProblemRow {
  Problem problem;
  /// `id`, `prompt` and `reference` as they were read, and the columns that travel along. A
  /// prompt that is given as ids is null, beside `prompt_ids`.
  std::shared_ptr<const Json> columns;
  /// In a run that labels: the one that the row brings, if any.
  std::optional<Trajectory> solution{};
};

/// One problem by itself. `number` is its id if it has none. Throws if the row is no problem.
ProblemRow read_problem(const Json& row, std::int64_t number, const DataOptions& options,
                        RowLayout layout);

/// The reference among the `columns` of a ProblemRow. Null if it has none.
const Json* reference_among(const Json& columns);

/// Reads the `columns` of a ProblemRow back.
ProblemRow problem_from_columns(std::string_view json);

/// The problems of a run. All are checked before any work starts, and then wait in a temporary
/// file, so memory holds only their ids and the input is read once, even from a pipe.
class ProblemSet final : public ProblemIds {
 public:
  using Inspector = std::function<void(const Json& columns, const std::string& place)>;

  /// In a run that labels, `separator` parts the solution that a row brings.
  /// `inspect` sees each row's columns and its place, also those of other shards.
  ProblemSet(const DataOptions& options, RowLayout layout, std::string_view separator,
             const Inspector& inspect, const std::stop_token& stop);

  std::size_t size() const override { return spool_.size(); }
  RowLayout layout() const { return layout_; }
  /// Thread-safe.
  ProblemRow at(std::size_t index) const;
  std::optional<std::size_t> index_of(const std::string& id) const override;

  /// Equal for files that give the same problems, however they are saved.
  const std::string& fingerprint() const { return fingerprint_; }
  /// The same, of all shards together.
  const std::string& whole_fingerprint() const { return whole_fingerprint_; }
  /// If no problem has a reference: the message that says so. Otherwise empty.
  const std::string& missing_references() const { return missing_references_; }
  /// The names that `tools_kwargs` uses, up to a thousand, each with its first row.
  const std::map<std::string, std::string>& tools_named() const { return tools_named_; }
  const InputNames& input_names() const { return input_names_; }

 private:
  struct Origin {
    std::int64_t row;
    /// Unset for a row of another shard.
    std::optional<std::size_t> index;
  };

  RowLayout layout_;
  Spool spool_;
  std::unordered_map<std::string, Origin> by_id_;
  std::string fingerprint_;
  std::string whole_fingerprint_;
  std::string missing_references_;
  std::map<std::string, std::string> tools_named_;
  InputNames input_names_;
};

}  // namespace rollmark
