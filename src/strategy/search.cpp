#include "strategy/search.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "base/fail.h"
#include "base/seeds.h"
#include "strategy/conversation.h"
#include "strategy/guide.h"
#include "strategy/step_rewards.h"

namespace rollmark {
namespace {

/// A place in the tree, and the random stream that goes on from it.
struct Beam {
  int node;
  std::uint64_t seed;
};

using Beams = std::vector<Beam>;

class Search {
 public:
  Search(const Task& task, const Trajectory& root)
      : options_(task.config.search),
        n_(task.config.n),
        stepper_(task),
        tree_(root, stepper_),
        scorer_(task, tree_),
        root_{0, stepper_.policy().setup().seed} {}

  RolloutGroup best_of_n() {
    const std::vector<Trajectory> wholes = stepper_.sample_whole(n_);
    std::vector<int> leaves;
    for (const Trajectory& whole : wholes) {
      int node = 0;
      for (Extension& step : stepper_.cut(whole)) {
        node = tree_.add(node, std::move(step));
        tree_[node].fate = Fate::kept;
      }
      leaves.push_back(node);
    }
    scorer_.score(leaves);
    for (const int leaf : leaves) tree_[leaf].value = scorer_.score_of(leaf).value;
    RolloutGroup group = result(leaves);
    // Rollouts with the same ids share their nodes, but each had an episode of its own.
    for (int i = 0; i < n_; ++i) group.trajectories[i].tool_use = wholes[i].tool_use;
    return group;
  }

  RolloutGroup beam() {
    Beams finished;
    Beams live{root_};
    for (int width = n_; !live.empty(); width = options_.width) {
      Beams children = distinct(extend_by_one_step(live, width));
      rate(children);
      move_finished(children, finished);
      live = keep_best(children, n_ / options_.width);
    }
    return result(nodes_of(keep_best(finished, n_)));
  }

  RolloutGroup dvts() {
    const int width = options_.width;
    std::vector<Beams> finished(n_ / width);
    std::vector<int> trees(finished.size());
    std::iota(trees.begin(), trees.end(), 0);
    Beams live;
    for (const int tree : trees) live.push_back({0, child_seed(root_.seed, tree)});
    while (!live.empty()) {
      const Beams children = extend_by_one_step(std::exchange(live, {}), width);
      rate(children);
      auto first = children.begin();
      for (const int tree : std::exchange(trees, {})) {
        Beams own = distinct({first, first + width});
        first += width;
        const Beam best = keep_best(own, 1)[0];
        move_finished(own, finished[tree]);
        if (is_finished(best)) continue;
        live.push_back(best);
        trees.push_back(tree);
      }
    }
    Beams leaves;
    for (const Beams& own : finished)
      std::ranges::copy(best_of(own, width), std::back_inserter(leaves));
    return result(nodes_of(distinct(leaves)));
  }

  RolloutGroup result(const std::vector<int>& leaves) {
    RolloutGroup group;
    for (auto node = leaves.begin(); node != leaves.end(); ++node) {
      tree_[*node].fate = Fate::finished;
      group.trajectories.push_back(tree_.trajectory(*node));
      group.trajectories.back().sample = static_cast<int>(node - leaves.begin());
      group.marks.push_back({.guide = scorer_.score_of(*node), .node = *node - 1});
    }
    return group;
  }

  void add_tree_and_cost(RolloutGroup& group) const {
    group.tree = tree_.record();
    group.policy = stepper_.cost();
    group.guide = scorer_.cost();
  }

 private:
  bool is_finished(const Beam& beam) const { return tree_[beam.node].step.finish.has_value(); }

  /// `width` children for each, in order. A first child that a lookahead made is not made again.
  Beams extend_by_one_step(const Beams& parents, int width) {
    std::vector<Stepper::Request> requests;
    std::vector<int> asked_of;
    Beams children;
    for (const Beam& parent : parents) {
      for (int branch = 0; branch < width; ++branch) {
        const std::uint64_t seed = child_seed(parent.seed, branch);
        children.push_back({0, seed});
        if (sampled_.contains(seed)) continue;
        const bool is_last = tree_[parent.node].depth + 1 >= options_.max_steps;
        requests.push_back({tree_.prefix(parent.node), seed, is_last});
        asked_of.push_back(parent.node);
      }
    }
    std::vector<Extension> steps = stepper_.extend(requests);
    for (std::size_t i = 0; i < steps.size(); ++i)
      sampled_[requests[i].seed] = tree_.add(asked_of[i], std::move(steps[i]));
    for (Beam& child : children) child.node = sampled_.at(child.seed);
    return children;
  }

  /// Gives each new node the guide's value of its text, with the lookahead's steps after it.
  void rate(Beams beams) {
    std::erase_if(beams, [this](const Beam& beam) { return tree_[beam.node].value.has_value(); });
    beams = distinct(beams);
    Beams ends = beams;
    for (int step = 0; step < options_.lookahead; ++step) {
      Beams open;
      std::ranges::copy_if(ends, std::back_inserter(open),
                           [this](const Beam& end) { return !is_finished(end); });
      const Beams further = extend_by_one_step(open, 1);
      auto next = further.begin();
      for (Beam& end : ends) end = is_finished(end) ? end : *next++;
    }
    scorer_.score(nodes_of(ends));
    for (std::size_t i = 0; i < beams.size(); ++i) {
      tree_[beams[i].node].value = scorer_.score_of(ends[i].node).value;
      tree_[beams[i].node].fate = Fate::pruned;
    }
  }

  void move_finished(Beams& beams, Beams& finished) const {
    const auto has_ended = [this](const Beam& beam) { return is_finished(beam); };
    std::ranges::copy_if(beams, std::back_inserter(finished), has_ended);
    std::erase_if(beams, has_ended);
  }

  /// They keep their order, and a tie goes to the earlier one.
  Beams best_of(const Beams& beams, std::size_t count) const {
    std::set<std::pair<double, std::size_t>> ranking;
    for (std::size_t i = 0; i < beams.size(); ++i)
      ranking.emplace(-tree_[beams[i].node].value.value(), i);
    std::set<std::size_t> places;
    for (const auto& [value, place] : ranking) {
      if (places.size() < count) places.insert(place);
    }
    Beams best;
    for (const std::size_t place : places) best.push_back(beams[place]);
    return best;
  }

  Beams keep_best(const Beams& beams, std::size_t count) {
    Beams best = best_of(beams, count);
    for (const Beam& beam : best) tree_[beam.node].fate = Fate::kept;
    return best;
  }

  static Beams distinct(const Beams& beams) {
    std::set<int> seen;
    Beams first;
    for (const Beam& beam : beams) {
      if (seen.insert(beam.node).second) first.push_back(beam);
    }
    return first;
  }

  static std::vector<int> nodes_of(const Beams& beams) {
    std::vector<int> nodes(beams.size());
    std::ranges::transform(beams, nodes.begin(), &Beam::node);
    return nodes;
  }

  SearchOptions options_;
  int n_;
  Stepper stepper_;
  StepTree tree_;
  TreeScorer scorer_;
  Beam root_;
  /// The node that each stream has made.
  std::map<std::uint64_t, int> sampled_;
};

RolloutGroup search(const Task& task, RolloutGroup (Search::*method)()) {
  const RunConfig& config = task.config;
  const Trajectory root = root_of(task);
  if (root.failed()) return failed_group(root, config.n, root.error);

  Search search(task, root);
  RolloutGroup group;
  try {
    group = (search.*method)();
  } catch (const std::exception& error) {
    if (ends_the_job(error)) throw;
    group = failed_group(root, config.n, error.what());
  }
  search.add_tree_and_cost(group);
  group.off_policy = method != &Search::best_of_n;
  place_step_rewards(group, config.advantage, config.advantage_epsilon);
  return group;
}

}  // namespace

RolloutGroup best_of_n(const Task& task) { return search(task, &Search::best_of_n); }
RolloutGroup beam_search(const Task& task) { return search(task, &Search::beam); }
RolloutGroup dvts_search(const Task& task) { return search(task, &Search::dvts); }

}  // namespace rollmark
