#include "report/sample.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/fail.h"
#include "base/seeds.h"
#include "base/strings.h"
#include "io/columns.h"
#include "report/disagreement.h"
#include "report/page.h"
#include "report/shown_rollout.h"
#include "rollout/messages.h"

namespace rollmark {
namespace {

constexpr std::size_t page_bytes = 10'000'000;
constexpr std::size_t page_rollouts = 2'000;
constexpr std::size_t failed_groups_first = 5;
/// Of a large group, so that one problem cannot fill the sample.
constexpr std::size_t most_of_a_group = 256;

bool has_failure(const IndexedGroup& group) {
  return std::ranges::any_of(group.rollouts, &Glance::has_failed);
}

std::vector<std::size_t> drawing_order(const std::vector<IndexedGroup>& groups) {
  std::vector<std::uint64_t> lots;
  lots.reserve(groups.size());
  for (const IndexedGroup& group : groups) lots.push_back(problem_seed(0, group.id));
  std::vector<std::size_t> order(groups.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&lots](std::size_t place) { return lots[place]; });
  return order;
}

class Sampler {
 public:
  Sampler(const IndexedRun& run, std::size_t runs, const std::stop_token& stop)
      : run_(run),
        runs_(runs),
        bytes_left_(page_bytes / runs),
        rollouts_left_(page_rollouts / runs) {
    const std::filesystem::path trees = run.folder / "trees.jsonl";
    if (!run.layout.has_guide || !exists(trees)) return;
    tree_places_ = index_trees(trees_.emplace(File::open(trees)), stop);
  }

  bool is_full() const { return rollouts_left_ == 0 || misses_ > most_misses; }

  /// Whether three quarters of the room are still free.
  bool is_nearly_empty() const {
    return bytes_left_ * runs_ > page_bytes / 4 * 3 &&
           rollouts_left_ * runs_ > page_rollouts / 4 * 3;
  }

  /// The group's `rollouts` and its `tree`, as far as they fit.
  Json take(const IndexedGroup& group) {
    Json taken = {{"rollouts", Json::array()}};
    if (const auto place = tree_places_.find(group.id); place != tree_places_.end()) {
      taken["tree"] = if_it_fits([&] { return shown_tree(read_row(*trees_, place->second)); });
    }
    for (const Glance& rollout : group.rollouts) {
      if (is_full() || taken["rollouts"].size() == most_of_a_group) break;
      Json shown = if_it_fits([&] {
        return shown_rollout(read_row(run_.file, rollout.line), run_.tokenizer, run_.layout);
      });
      if (shown.is_null()) continue;
      taken["rollouts"].push_back(std::move(shown));
      --rollouts_left_;
    }
    return taken;
  }

 private:
  static constexpr int most_misses = 16;

  /// Null for a row that is too large, or that is damaged where the index did not look.
  Json if_it_fits(const std::function<Json()>& show) {
    Json shown = unless_damaged(show);
    const std::size_t bytes = page_json(shown).size();
    if (!shown.is_null() && bytes <= bytes_left_) {
      bytes_left_ -= bytes;
      return shown;
    }
    ++misses_;
    return nullptr;
  }

  const IndexedRun& run_;
  std::size_t runs_;
  std::size_t bytes_left_;
  std::size_t rollouts_left_;
  int misses_ = 0;
  std::optional<File> trees_;
  std::unordered_map<std::string, LinePlace> tree_places_;
};

Json dispute_of(const Json& row, const Glance& rollout, const RolloutIndex& index) {
  Json values = Json::array();
  for (std::size_t i = 0; i < index.rewards.size(); ++i) values.push_back(index.score(rollout, i));
  const Json& prompt = row.at("prompt");
  const std::string asked =
      prompt.is_array() ? prompt_text(messages_from_json(prompt)) : text_of(prompt);
  const Json response = {{"text", excerpt(text_of(row.at("response")), most_disputed_bytes)},
                         {"values", values}};
  return {{"place", fmt::format("problem {}, sample {}", excerpt(text_of(row.at("id"))),
                                text_of(row.at("sample")))},
          {"prompt", excerpt(asked, most_disputed_bytes)},
          {"responses", Json::array({response})}};
}

}  // namespace

Json sample_of(const IndexedRun& run, std::size_t runs, const std::stop_token& stop) {
  Sampler sampler(run, runs, stop);
  std::map<std::size_t, Json> in_file_order;
  const std::vector<IndexedGroup>& groups = run.index.groups;
  const std::vector<std::size_t> order = drawing_order(groups);
  // A few groups with failures come first, since a sample would miss rare ones.
  for (const std::size_t place : order) {
    if (in_file_order.size() == failed_groups_first || !sampler.is_nearly_empty()) break;
    if (has_failure(groups[place])) in_file_order[place] = sampler.take(groups[place]);
  }
  for (const std::size_t place : order) {
    throw_if_stopped(stop);
    if (sampler.is_full()) break;
    if (!in_file_order.contains(place)) in_file_order[place] = sampler.take(groups[place]);
  }
  Json rollouts = Json::array();
  Json trees = Json::array();
  for (auto& [place, group] : in_file_order) {
    for (Json& rollout : group["rollouts"]) rollouts.push_back(std::move(rollout));
    if (!group["tree"].is_null()) trees.push_back(std::move(group["tree"]));
  }
  return {{"rollouts", std::move(rollouts)}, {"trees", std::move(trees)}};
}

Json disputes_of(const IndexedRun& run) {
  std::vector<const Glance*> rollouts;
  std::vector<RewardColumn> columns(run.index.rewards.size());
  for (const IndexedGroup& group : run.index.groups) {
    for (const Glance& rollout : group.rollouts) {
      rollouts.push_back(&rollout);
      for (std::size_t i = 0; i < columns.size(); ++i)
        columns[i].push_back(run.index.score(rollout, i));
    }
  }
  Json rows = Json::array();
  for (const std::size_t place : most_disputed(std::move(columns), false)) {
    const Glance& rollout = *rollouts[place];
    Json row = unless_damaged(
        [&] { return dispute_of(read_row(run.file, rollout.line), rollout, run.index); });
    if (!row.is_null()) rows.push_back(std::move(row));
  }
  return {{"rewards", run.index.rewards}, {"rows", rows}};
}

}  // namespace rollmark
