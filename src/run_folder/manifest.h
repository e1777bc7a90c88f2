#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/json.h"
#include "io/columns.h"
#include "rollmark/config.h"
#include "rollout/format_version.h"
#include "rollout/rollout_group.h"

namespace rollmark {

/// The content of run.json: all that decides a run's result.
struct Manifest {
  RunConfig config;
  /// By the key of the option that names the files.
  std::map<std::string, std::string> fingerprints;
  /// Where the model was. For one from the hub, this names its commit.
  std::string model_folder;
  /// Local time. Templates that print the date see this one, also after a resume.
  std::string started;
  /// The tools' schemas, as a JSON list. Empty if there are none.
  std::string tools{};
  /// `run`, `label`, `serve`, or `score` for responses that no run made.
  std::string command = "run";
  /// The guide's values lie from 0 to 1, so votes are weighted by them as they are.
  bool guide_is_probability = false;
  /// The number of logits processors, where run.json has it.
  std::optional<std::size_t> processors{};
  /// Where the tokenizer was, for showing tokens. It may be empty.
  std::string tokenizer_folder{};
  /// The `reward_version` under which its rollouts were scored.
  int scored_under = reward_version;
  /// The checkpoint that the policy's server named. It may be empty.
  std::string served_from{};
  /// While the run grows: the `n` that it had.
  std::optional<int> earlier_n{};
  InputNames input_names{};
  /// If `score` wrote the folder: a fingerprint of the rows that it read.
  std::string scored_from{};
  /// For the command `score`, whose config does not tell.
  RowLayout given_layout{};
  /// The commit of each model from the hub, by its name. A resumed run stays on these.
  std::map<std::string, std::string> hub_commits{};

  RowLayout layout() const;
  GroupSizes group_sizes() const { return {config.n, earlier_n.value_or(config.n), layout()}; }
};

/// What keeps two manifests from leading to the same rows. Empty if nothing does.
std::string differences(const Manifest& earlier, const Manifest& now);

/// The keys of `function_versions` that are new, or have another version.
std::set<std::string> changed_functions(const Manifest& earlier, const Manifest& now);

/// Reads a folder without locking it.
Manifest read_manifest(const std::filesystem::path& folder);

Json manifest_to_json(const Manifest& manifest);

}  // namespace rollmark
