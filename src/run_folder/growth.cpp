#include "run_folder/growth.h"

#include <climits>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "io/columns.h"
#include "run_folder/indexed_folder.h"
#include "strategy/kinds.h"

namespace rollmark {
namespace {

/// The first column of `one` that `other` has not, or not alike. Empty if there is none. Where rows
/// with a further column join a table, the earlier rows get an empty cell, which changes nothing.
std::string changed_column(const Json& one, const Json& other) {
  for (const auto& [name, value] : one.items()) {
    // Such a prompt's text is only what its ids spell.
    if (name == "prompt" && one.contains("prompt_ids")) continue;
    const bool is_blank = value.is_null() || value == Json("");
    if (other.contains(name) ? text_of(other[name]) != text_of(value) : !is_blank) return name;
  }
  return "";
}

/// Why the folder's rollouts are not of these problems. Empty if they are.
std::string lost_problem(const IndexedRun& run, const ProblemSet& problems,
                         const std::stop_token& stop) {
  for (const IndexedGroup& group : run.index.groups) {
    throw_if_stopped(stop);
    const Json stored = problem_of(run, group);
    if (stored.is_null()) continue;
    const std::string id = text_of(stored.at("id"));
    const std::optional<std::size_t> index = problems.index_of(id);
    if (!index) return fmt::format("it lacks the problem \"{}\"", excerpt(id));
    const ProblemRow row = problems.at(*index);
    std::string column = changed_column(stored, *row.columns);
    if (column.empty()) column = changed_column(*row.columns, stored);
    if (!column.empty())
      return fmt::format("the problem \"{}\" has another {}", excerpt(id), excerpt(column));
  }
  return "";
}

/// A mistyped `n` can be taken back while no stored group has more samples.
bool fits_groups(const std::filesystem::path& folder, const Manifest& stored, int n,
                 const std::stop_token& stop) {
  if (n >= stored.config.n) return true;
  if (exists(folder / "summary.json")) return false;
  return std::ranges::all_of(
      index_folder(folder, stored, stop).index.groups,
      [n](const IndexedGroup& group) { return std::ssize(group.rollouts) <= n; });
}

}  // namespace

Manifest grown(const std::filesystem::path& folder, Manifest stored, const Manifest& now,
               const ProblemSet& problems, const std::stop_token& stop) {
  // The rows of `label` do not show the solutions that its data brought.
  if (stored.command != "run" || now.command != "run") return stored;
  Manifest larger = stored;
  if (now.config.n != stored.config.n && strategy_of(now.config).adds_samples &&
      fits_groups(folder, stored, now.config.n, stop)) {
    larger.earlier_n = std::min(stored.group_sizes().least, now.config.n);
    larger.config.n = now.config.n;
  }
  const bool has_same_data = stored.fingerprints["data"] == now.fingerprints.at("data");
  const std::string loss =
      has_same_data ? "" : lost_problem(index_folder(folder, stored, stop), problems, stop);
  if (loss.empty() ||
      now.config.data.limit.value_or(INT_MAX) > stored.config.data.limit.value_or(INT_MAX))
    larger.config.data.limit = now.config.data.limit;
  for (auto& [key, print] : larger.fingerprints) {
    if (key == "data" || key == "data_of_all_shards") print = now.fingerprints.at(key);
  }
  if (has_same_data) return larger;

  // A changed option is the cause to name, since it changes the data too.
  check_same_run(folder, larger, now);
  if (!loss.empty()) {
    fail(ErrorCode::usage,
         "{}: it holds another run: the data (DATA) has other content, since {}. A run can only "
         "gain problems. Undo that to resume it, or give another folder with --out.",
         folder.string(), loss);
  }
  larger.config.data.paths = now.config.data.paths;
  larger.input_names = now.input_names;
  return larger;
}

}  // namespace rollmark
