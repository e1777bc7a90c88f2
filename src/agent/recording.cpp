#include "agent/recording.h"

#include <algorithm>
#include <numeric>

#include "agent/messages.h"
#include "base/fail.h"
#include "base/seeds.h"
#include "listener/exchange.h"
#include "rollout/messages.h"

namespace rollmark::agent {
namespace {

constexpr int most_turns = 4096;
constexpr std::size_t most_bytes = 64 << 20;
constexpr std::size_t bytes_per_token = 16;

void append(std::span<const Token> more, std::vector<Token>& ids) {
  ids.insert(ids.end(), more.begin(), more.end());
}

std::uint64_t hash_of(std::span<const Token> ids) {
  return problem_seed(0, {reinterpret_cast<const char*>(ids.data()), ids.size_bytes()});
}

/// As a run stores a turn: with its reasoning and its stop text.
std::pair<Message, std::string> message_and_answer(const Placement& placement,
                                                   const SampledTurn& turn) {
  const auto& [generation, reply] = turn;
  const ToolFormat& format = placement.format->turns;
  const bool is_cut = generation.finish_reason == FinishReason::length;
  ParsedTurn parsed = format.parse(placement.added_ids, generation.segment.ids, is_cut);
  parsed.calls = reply.calls;
  return {format.message(parsed, generation.segment.ids), parsed.answer};
}

void add_turn(const Placement& placement, const SampledTurn& turn, Trajectory& part) {
  auto [message, answer] = message_and_answer(placement, turn);
  part.messages.push_back(std::move(message));
  part.response = std::move(answer);
  part.sequence.append(turn.generation.segment);
  part.finish_reason = turn.generation.finish_reason;
  part.computed_tokens += turn.generation.computed_tokens;
  ToolUse& use = part.tool_use.value();
  ++use.turns;
  use.has_cut_turn |= part.finish_reason == FinishReason::length;
}

void add_replies(const Placement& placement, Trajectory& part) {
  std::ranges::copy(placement.added, std::back_inserter(part.messages));
  ToolUse& use = part.tool_use.value();
  use.replies.push_back(
      {.turn = use.turns - 1, .messages = static_cast<int>(placement.added.size())});
  if (!placement.added_ids.empty())
    part.sequence.append({.origin = Origin::tool, .ids = placement.added_ids});
}

}  // namespace

std::pair<Placement, std::vector<Token>> Recording::place(const Prompt& prompt,
                                                          std::shared_ptr<const Format> format) {
  const std::lock_guard lock(mutex_);
  if (std::max<std::ptrdiff_t>(prompts_, std::ssize(nodes_)) >= most_turns || bytes_ > most_bytes) {
    throw server::Refusal(413, fmt::format("A session may have {} turns and {} MiB. Finish it.",
                                           most_turns, most_bytes >> 20));
  }
  Placement placement{.format = std::move(format),
                      .api = prompt.messages.empty() ? Api::completions : Api::chat,
                      .number = prompts_++};
  placement.api == Api::chat ? place_messages(prompt.messages, placement)
                             : place_completion(prompt, placement);
  std::vector<Token> ids = ids_through(placement.parent);
  append(placement.added_ids, ids);
  const std::uint64_t hash = hash_of(ids);
  placement.stream = child_seed(hash, times_asked_[hash]++);
  return {std::move(placement), std::move(ids)};
}

/// Of two that are as long, the later counts.
Recording::Match Recording::longest_match(const Matcher& matcher) const {
  Match best;
  std::vector<Match> open{best};
  while (!open.empty()) {
    const Match reached = open.back();
    open.pop_back();
    if (std::pair(reached.size, reached.node) > std::pair(best.size, best.node)) best = reached;
    for (const int child : reached.node < 0 ? roots_ : nodes_[reached.node].children) {
      if (const auto size = matcher(nodes_[child], reached.size)) open.push_back({child, *size});
    }
  }
  return best;
}

void Recording::place_messages(std::span<const Message> messages, Placement& placement) const {
  const Format& format = *placement.format;
  const auto matcher = [&](const Node& node, std::size_t start) -> std::optional<std::size_t> {
    const Placement& own = *node.placement;
    const std::size_t turn = start + own.added.size();
    // Something must follow the turn, or the template would have nothing to say.
    if (own.api != Api::chat || turn + 1 >= messages.size() || own.format->key != format.key)
      return {};
    if (!std::ranges::equal(own.added, messages.subspan(start, own.added.size()), is_same_message))
      return {};
    return is_echo(messages[turn], node.turn.reply) ? std::optional(turn + 1) : std::nullopt;
  };
  const Match match = format.chat.has_template() ? longest_match(matcher) : Match();
  const std::span<const Message> added = messages.subspan(match.size);
  placement.parent = match.node;
  placement.added.assign(added.begin(), added.end());
  placement.added_ids =
      match.node < 0 ? format.turns.encode_history(added) : ids_between(match.node, added, format);
}

std::vector<Token> Recording::ids_between(int parent, std::span<const Message> added,
                                          const Format& format) const {
  const std::vector<const Node*> path = path_to(parent);
  std::vector<Exchange> exchanges;
  for (const Node* node : path) {
    if (!exchanges.empty()) exchanges.back().replies = node->placement->added;
    exchanges.push_back({.calls = node->turn.reply.calls, .replies = {}});
  }
  exchanges.back().replies.assign(added.begin(), added.end());
  constexpr std::size_t all = 1 << 24;
  return format.turns.results_after(path.back()->turn.generation.segment.ids,
                                    path[0]->placement->added, exchanges, all);
}

void Recording::place_completion(const Prompt& prompt, Placement& placement) const {
  const Format& format = *placement.format;
  const auto matcher = [&](const Node& node, std::size_t start) -> std::optional<std::size_t> {
    const Placement& own = *node.placement;
    const Segment& sampled = node.turn.generation.segment;
    if (prompt.ids.empty()) {
      if (own.api != Api::completions) return {};
      const std::string text = own.added[0].content + spelling_of(format, sampled.ids);
      return prompt.text.compare(start, text.size(), text) == 0 ? std::optional(start + text.size())
                                                                : std::nullopt;
    }
    std::vector<Token> ids = own.added_ids;
    append(sampled.ids, ids);
    const bool follows =
        std::ranges::mismatch(ids, std::span(prompt.ids).subspan(start)).in1 == ids.end();
    return follows ? std::optional(start + ids.size()) : std::nullopt;
  };
  const Match match = longest_match(matcher);
  const Tokenizer& tokenizer = format.chat.tokenizer();
  placement.parent = match.node;
  if (!prompt.ids.empty()) {
    placement.added_ids.assign(prompt.ids.begin() + static_cast<std::ptrdiff_t>(match.size),
                               prompt.ids.end());
    placement.added = {{"user", tokenizer.decode(placement.added_ids, /*skip_special=*/false)}};
    return;
  }
  const std::string text = prompt.text.substr(match.size);
  const std::string bos = format.chat.special_token("bos_token");
  placement.added = {{"user", text}};
  placement.added_ids = match.node >= 0 ? format.turns.continuation(text)
                                        : tokenizer.encode(text, /*add_special=*/bos.empty() ||
                                                                     !text.starts_with(bos));
}

void Recording::add(Placement placement, std::vector<SampledTurn> choices) {
  const std::lock_guard lock(mutex_);
  bytes_ += bytes_per_token * placement.added_ids.size();
  for (const Message& message : placement.added)
    bytes_ += message.content.size() + message.other_fields.size();
  const auto shared = std::make_shared<const Placement>(std::move(placement));
  for (SampledTurn& turn : choices) {
    bytes_ += bytes_per_token * turn.generation.segment.ids.size();
    (shared->parent < 0 ? roots_ : nodes_[shared->parent].children)
        .push_back(static_cast<int>(nodes_.size()));
    nodes_.push_back({shared, std::move(turn)});
  }
}

std::vector<const Recording::Node*> Recording::path_to(int node) const {
  std::vector<const Node*> path;
  for (; node >= 0; node = nodes_[node].placement->parent) path.push_back(&nodes_[node]);
  std::ranges::reverse(path);
  return path;
}

std::vector<Token> Recording::ids_through(int node) const {
  std::vector<Token> ids;
  for (const Node* step : path_to(node)) {
    append(step->placement->added_ids, ids);
    append(step->turn.generation.segment.ids, ids);
  }
  return ids;
}

bool Recording::is_superseded(const Node& node) const {
  const Placement& own = *node.placement;
  const auto replaces = [&](int sibling) {
    const Node& other = nodes_[sibling];
    return other.placement->request != own.request && other.placement->added_ids == own.added_ids &&
           (other.placement->number > own.number || !other.children.empty());
  };
  return node.children.empty() &&
         std::ranges::any_of(own.parent < 0 ? roots_ : nodes_[own.parent].children, replaces);
}

/// Its prompt is all that precedes the node's turn.
Trajectory Recording::part_from(int node) const {
  const Placement& placement = *nodes_[node].placement;
  Trajectory part;
  part.state = RolloutState::completed;
  part.tool_use = {.tools = placement.format->tools,
                   .template_variables = placement.format->variables};
  for (const Node* earlier : path_to(placement.parent)) {
    std::ranges::copy(earlier->placement->added, std::back_inserter(part.messages));
    part.messages.push_back(message_and_answer(*earlier->placement, earlier->turn).first);
  }
  std::ranges::copy(placement.added, std::back_inserter(part.messages));
  std::vector<Token> ids = ids_through(placement.parent);
  append(placement.added_ids, ids);
  part.sequence.append({.origin = Origin::prompt, .ids = std::move(ids)});
  return part;
}

std::optional<Trajectory> Recording::episode() const {
  const std::lock_guard lock(mutex_);
  std::vector<int> order(nodes_.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [this](int node) { return is_superseded(nodes_[node]); });
  std::ranges::stable_sort(order, {}, [this](int node) { return nodes_[node].placement->number; });
  if (order.empty()) return std::nullopt;

  std::vector<Trajectory> parts;
  // The parts that a turn could still continue, by their last node.
  std::map<int, std::size_t> by_end;
  // Of the choices for the last prompt, agents usually take the first.
  std::size_t latest = 0;
  const Placement* earlier = nullptr;
  for (const int node : order) {
    const Placement& placement = *nodes_[node].placement;
    const auto continued = by_end.extract(placement.parent);
    const std::size_t own = continued ? continued.mapped() : parts.size();
    if (continued) {
      add_replies(placement, parts[own]);
    } else {
      parts.push_back(part_from(node));
      parts.back().part = static_cast<int>(own);
    }
    add_turn(placement, nodes_[node].turn, parts[own]);
    by_end[node] = own;
    if (std::exchange(earlier, &placement) != &placement) latest = own;
  }
  Trajectory last = std::move(parts[latest]);
  parts.erase(parts.begin() + static_cast<std::ptrdiff_t>(latest));
  for (Trajectory& part : parts) last.computed_tokens += std::exchange(part.computed_tokens, 0);
  last.other_parts = std::move(parts);
  last.tool_use.value().dropped_turns = static_cast<int>(nodes_.size() - order.size());
  return last;
}

bool Recording::is_empty() const {
  const std::lock_guard lock(mutex_);
  return nodes_.empty();
}

}  // namespace rollmark::agent
