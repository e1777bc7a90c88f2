#include "strategy/uct.h"

#include <algorithm>

#include "base/seeds.h"

namespace rollmark {

Uct::Uct(StepTree& tree, Stepper& stepper, const SearchOptions& options)
    : tree_(tree),
      stepper_(stepper),
      options_(options),
      nodes_{{.seed = stepper.policy().setup().seed}} {}

std::vector<int> Uct::widen(int node, int count) {
  const bool is_last = tree_[node].depth + 1 >= options_.max_steps;
  std::vector<Stepper::Request> requests;
  for (; count > 0 && can_widen(node); --count) {
    const std::uint64_t seed = child_seed(nodes_[node].seed, nodes_[node].drawn++);
    requests.push_back({tree_.prefix(node), seed, is_last});
  }
  std::vector<int> children;
  for (Extension& step : stepper_.extend(requests)) {
    const std::uint64_t seed = requests[children.size()].seed;
    const int child = children.emplace_back(tree_.add(node, std::move(step)));
    if (child == std::ssize(nodes_)) {
      nodes_.push_back({.seed = seed});
      nodes_[node].children.push_back(child);
      tree_[child].fate = Fate::pruned;
    }
    ++nodes_[child].copies;
  }
  return children;
}

void Uct::set_prior(int node, double value) {
  if (nodes_[node].terms == 0) add_term(node, value);
}

void Uct::add_term(int node, double value) {
  nodes_[node].sum += value;
  ++nodes_[node].terms;
  least_ = std::min(least_, value);
  most_ = std::max(most_, value);
}

double Uct::bound_of(const Node& child, const Node& parent) const {
  if (child.terms == 0) return HUGE_VAL;
  const double mean = most_ > least_ ? (child.sum / child.terms - least_) / (most_ - least_) : 0;
  return mean + options_.exploration * std::sqrt(std::log1p(parent.visits) / child.terms);
}

std::optional<int> Uct::best_child(int node) const {
  std::optional<int> best;
  double best_bound = -HUGE_VAL;
  for (const int child : nodes_[node].children) {
    const double bound = bound_of(nodes_[child], nodes_[node]);
    if (nodes_[child].is_closed || (best && bound <= best_bound)) continue;
    best = child;
    best_bound = bound;
  }
  return best;
}

void Uct::back_up(int leaf, double value) {
  for (int node = leaf; node >= 0; node = tree_[node].parent) {
    ++nodes_[node].visits;
    add_term(node, value);
    tree_[node].value = nodes_[node].sum / nodes_[node].terms;
    tree_[node].fate = node == leaf ? Fate::finished : Fate::kept;
  }
  close(leaf);
}

double Uct::chance_of(int node) const {
  double chance = 1;
  for (; node > 0; node = tree_[node].parent)
    chance *= static_cast<double>(nodes_[node].copies) / nodes_[tree_[node].parent].drawn;
  return chance;
}

// A child always comes after its parent.
std::vector<double> Uct::expected_values() const {
  std::vector<double> values(nodes_.size());
  for (std::size_t node = nodes_.size(); node-- > 0;) {
    double sum = 0;
    int count = 0;
    for (const int child : nodes_[node].children) {
      sum += nodes_[child].copies * values[child];
      count += nodes_[child].copies;
    }
    values[node] = count > 0 ? sum / count : nodes_[node].sum / nodes_[node].terms;
  }
  return values;
}

}  // namespace rollmark
