#include "report/sample.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/fail.h"
#include "base/seeds.h"
#include "report/page.h"
#include "report/shown_rollout.h"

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

/// A run that does not fit still shows four problems.
std::size_t group_limit(const RolloutIndex& index, std::size_t room) {
  std::size_t rollouts = 0;
  for (const IndexedGroup& group : index.groups) rollouts += group.rollouts.size();
  return rollouts <= room ? most_of_a_group : std::min(most_of_a_group, room / 4);
}

class Sampler {
 public:
  Sampler(const IndexedRun& run, std::size_t runs, const std::stop_token& stop)
      : run_(run),
        runs_(runs),
        bytes_left_(page_bytes / runs),
        rollouts_left_(page_rollouts / runs),
        group_limit_(group_limit(run.index, rollouts_left_)) {
    const std::filesystem::path trees = run.folder / "trees.jsonl";
    if (!run.layout.has_tree() || !exists(trees)) return;
    tree_places_ = index_trees(trees_.emplace(File::open(trees)), stop);
  }

  bool is_full() const { return rollouts_left_ == 0 || misses_ > most_misses; }

  /// The share of the room that is taken.
  double load() const {
    const double bytes = static_cast<double>(bytes_left_ * runs_) / page_bytes;
    const double rollouts = static_cast<double>(rollouts_left_ * runs_) / page_rollouts;
    return 1 - std::min(bytes, rollouts);
  }

  void take_rollout(RolloutPlace place) { take(place, tree_of(place.group)); }

  /// Takes the group's tree and its rollouts, as far as they fit.
  void take_group(std::size_t group) {
    if (is_full() || std::exchange(taken_[group].was_drawn, true)) return;
    const Json tree = tree_of(group);
    if (!tree.is_null()) taken_[group].tree = if_it_fits([&] { return shown_tree(tree); });
    const std::size_t size = run_.index.groups[group].rollouts.size();
    for (std::size_t sample = 0; sample < size && !is_full(); ++sample) {
      if (taken_[group].rollouts.size() >= group_limit_) break;
      take({group, sample}, tree);
    }
  }

  /// In the order of the file.
  Json finish() && {
    Json rollouts = Json::array();
    Json trees = Json::array();
    for (auto& [place, group] : taken_) {
      for (auto& [sample, rollout] : group.rollouts) rollouts.push_back(std::move(rollout));
      if (!group.tree.is_null()) trees.push_back(std::move(group.tree));
    }
    return {{"rollouts", std::move(rollouts)}, {"trees", std::move(trees)}};
  }

 private:
  static constexpr int most_misses = 16;

  struct TakenGroup {
    bool was_drawn = false;
    std::map<std::size_t, Json> rollouts;
    Json tree;
  };

  /// Null if the group has none.
  Json tree_of(std::size_t group) const {
    const auto line = tree_places_.find(run_.index.groups[group].id);
    if (line == tree_places_.end()) return nullptr;
    return unless_damaged([&] { return read_row(*trees_, line->second); });
  }

  void take(RolloutPlace place, const Json& tree) {
    std::map<std::size_t, Json>& rollouts = taken_[place.group].rollouts;
    if (rollouts.contains(place.sample)) return;
    Json shown = if_it_fits([&] { return show(place, tree); });
    if (shown.is_null()) return;
    rollouts[place.sample] = std::move(shown);
    --rollouts_left_;
  }

  Json show(RolloutPlace place, const Json& tree) const {
    const IndexedGroup& group = run_.index.groups[place.group];
    const Glance& rollout = group.rollouts[place.sample];
    const Json row = read_row(run_.file, rollout.line);
    Json shown = shown_rollout(row, run_.tokenizer, run_.layout);
    shown["group_size"] = group.rollouts.size();
    if (rollout.correct) shown["correct"] = *rollout.correct;
    if (!tree.is_null()) shown["path"] = unless_damaged([&] { return shown_path(row, tree); });
    return shown;
  }

  /// Null for a row that is too large, or that is damaged where the index did not look.
  Json if_it_fits(const std::function<Json()>& make) {
    Json shown = unless_damaged(make);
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
  std::size_t group_limit_;
  int misses_ = 0;
  std::optional<File> trees_;
  std::unordered_map<std::string, LinePlace> tree_places_;
  /// By the group's place.
  std::map<std::size_t, TakenGroup> taken_;
};

}  // namespace

std::vector<std::size_t> drawing_order(const std::vector<IndexedGroup>& groups) {
  std::vector<std::uint64_t> lots;
  lots.reserve(groups.size());
  for (const IndexedGroup& group : groups) lots.push_back(problem_seed(0, group.id));
  std::vector<std::size_t> order(groups.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&lots](std::size_t place) { return lots[place]; });
  return order;
}

Json sample_of(const IndexedRun& run, const SamplePlan& plan, const std::stop_token& stop) {
  Sampler sampler(run, plan.runs, stop);
  for (const RolloutPlace& place : plan.linked) {
    if (sampler.load() < 0.5) sampler.take_rollout(place);
  }
  const std::vector<std::size_t> drawn = drawing_order(run.index.groups);
  // A few groups with failures come early, since a sample would miss rare ones.
  const double most_load = sampler.load() + 0.25;
  std::size_t failed_groups = 0;
  for (const std::size_t group : drawn) {
    if (failed_groups == failed_groups_first || sampler.load() >= most_load) break;
    if (!has_failure(run.index.groups[group])) continue;
    sampler.take_group(group);
    ++failed_groups;
  }
  for (const std::vector<std::size_t>* order : {&plan.wanted_groups, &drawn}) {
    for (const std::size_t group : *order) {
      throw_if_stopped(stop);
      sampler.take_group(group);
    }
  }
  return std::move(sampler).finish();
}

}  // namespace rollmark
