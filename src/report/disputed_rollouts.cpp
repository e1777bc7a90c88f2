#include "report/disputed_rollouts.h"

#include <nlohmann/json.hpp>

#include "base/strings.h"
#include "io/columns.h"
#include "report/disagreement.h"
#include "report/shown_rollout.h"

namespace rollmark {
namespace {

Json shown_dispute(const IndexedRun& run, const Glance& rollout) {
  const Json row = read_row(run.file, rollout.line);
  Json values = Json::array();
  for (std::size_t i = 0; i < run.index.rewards.size(); ++i)
    values.push_back(run.index.score(rollout, i));
  const Json response = {{"text", excerpt(text_of(row.at("response")), most_disputed_bytes)},
                         {"values", values}};
  return {{"id", shown_id(row.at("id"))},
          {"sample", row.at("sample")},
          {"prompt", shown_prompt(row, most_disputed_bytes)},
          {"responses", Json::array({response})}};
}

}  // namespace

std::vector<RolloutPlace> disputed_rollouts(const RolloutIndex& index) {
  if (index.rewards.size() < 2) return {};
  std::vector<RolloutPlace> places;
  std::vector<RewardColumn> columns(index.rewards.size());
  for (std::size_t group = 0; group < index.groups.size(); ++group) {
    const std::vector<Glance>& rollouts = index.groups[group].rollouts;
    for (std::size_t sample = 0; sample < rollouts.size(); ++sample) {
      places.push_back({group, sample});
      for (std::size_t i = 0; i < columns.size(); ++i)
        columns[i].push_back(index.score(rollouts[sample], i));
    }
  }
  std::vector<RolloutPlace> disputed;
  for (const std::size_t row : most_disputed(std::move(columns), false))
    disputed.push_back(places[row]);
  return disputed;
}

Json shown_disputes(const IndexedRun& run, const std::vector<RolloutPlace>& disputed) {
  Json rows = Json::array();
  for (const RolloutPlace& place : disputed) {
    const Glance& rollout = run.index.groups[place.group].rollouts[place.sample];
    Json row = unless_damaged([&] { return shown_dispute(run, rollout); });
    if (!row.is_null()) rows.push_back(std::move(row));
  }
  return {{"rewards", run.index.rewards}, {"rows", rows}};
}

}  // namespace rollmark
