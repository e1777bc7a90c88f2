#include "engine/known_draws.h"

#include <fmt/format.h>

#include "base/fingerprint.h"

namespace rollmark {

std::string KnownDraws::key_of(std::span<const Token> prompt, const SamplingOptions& options) {
  Fingerprint print;
  print.add({reinterpret_cast<const char*>(prompt.data()), prompt.size_bytes()});
  return fmt::format("{} {} {} {} {} {} {}", print.text(), options.temperature, options.top_k,
                     options.top_p, options.min_p, static_cast<int>(options.logprobs),
                     options.best_logprobs);
}

void KnownDraws::add(const std::string& key, std::span<const KnownDraw> response) {
  const auto [root, is_new] = roots_.try_emplace(key, nodes_.size());
  if (is_new) nodes_.emplace_back();
  int node = root->second;
  for (const KnownDraw& known : response) {
    if (known.range.low >= known.range.high) return;
    node = child_with(node, known);
  }
}

int KnownDraws::child_with(int parent, const KnownDraw& known) {
  const int first = nodes_[parent].first_child;
  for (int child = first; child != none; child = nodes_[child].next_sibling) {
    if (nodes_[child].known.draw.token == known.draw.token) return child;
  }
  nodes_.push_back({.known = known, .next_sibling = first});
  return nodes_[parent].first_child = static_cast<int>(nodes_.size()) - 1;
}

std::vector<KnownDraw> KnownDraws::start_for(
    const std::string& key, const std::function<double(std::size_t)>& uniform_of) const {
  const auto root = roots_.find(key);
  if (root == roots_.end()) return {};
  std::vector<KnownDraw> start;
  for (int next = nodes_[root->second].first_child; next != none;) {
    const Node& node = nodes_[next];
    const bool is_drawn = node.known.range.contains(uniform_of(start.size()));
    if (is_drawn) start.push_back(node.known);
    next = is_drawn ? node.first_child : node.next_sibling;
  }
  return start;
}

}  // namespace rollmark
