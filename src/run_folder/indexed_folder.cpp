#include "run_folder/indexed_folder.h"

#include <nlohmann/json.hpp>

#include "io/rollout_row.h"
#include "reward/reward_set.h"

namespace rollmark {

IndexedRun index_folder(const std::filesystem::path& folder, const Manifest& manifest,
                        const std::stop_token& stop) {
  const std::filesystem::path path = folder / "rollouts.jsonl";
  File file = exists(path) ? File::open(path) : File::temporary();
  IndexRules rules{.sizes = manifest.group_sizes(), .verifiers = {}};
  for (const auto& [name, kind] : RewardSet::verifiers(manifest.config))
    rules.verifiers.insert(name);
  RolloutIndex index = index_rollouts(file, rules, stop);
  return {folder, manifest.layout(), std::move(file), std::move(index), std::nullopt};
}

Json problem_of(const IndexedRun& run, const IndexedGroup& group) {
  return unless_damaged(
      [&] { return problem_columns_of(read_row(run.file, group.rollouts.front().line)); });
}

}  // namespace rollmark
