#include "strategy/stepper.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/strings.h"
#include "rollmark/error.h"
#include "rollout/conversation_state.h"
#include "strategy/conversation.h"
#include "strategy/sample.h"
#include "text/steps.h"

namespace rollmark {
namespace {

/// Ids from `first` up to `end`.
Segment part_of(const Segment& whole, std::ptrdiff_t first, std::ptrdiff_t end) {
  const auto cut = [&](const auto& list) {
    using List = std::decay_t<decltype(list)>;
    return list.empty() ? List() : List(list.begin() + first, list.begin() + end);
  };
  return {.origin = whole.origin,
          .ids = cut(whole.ids),
          .logprobs = cut(whole.logprobs),
          .best_logprobs = cut(whole.best_logprobs)};
}

/// Notes that a step ends its turn. `after` holds that turn and any reply.
void end_turn(const Prefix& prefix, Trajectory after, Extension& step) {
  const std::size_t first_reply = prefix.turn_start->messages.size() + 1;
  for (std::size_t i = first_reply; i < after.messages.size(); ++i) {
    const Message& reply = after.messages[i];
    step.text.append("\n").append(reply.role == "tool" ? tool_result_label : "User: ");
    step.text.append(reply.content);
  }
  step.text = std::string(trimmed(step.text));
  step.finish.reset();
  if (after.state == RolloutState::completed) step.finish = after.finish_reason;
  step.text_size = 0;
  step.after = std::make_shared<const Trajectory>(std::move(after));
}

}  // namespace

int end_after(const Extension& before, int its_end, const Extension& step) {
  const std::size_t start = before.after ? before.after->sequence.response_ids().size() : its_end;
  return static_cast<int>(start + step.segment.ids.size());
}

Sequence Prefix::sequence() const {
  Sequence whole = turn_start->sequence;
  if (!turn.ids.empty()) whole.append(turn);
  return whole;
}

Prefix prefix_of(const Trajectory& whole, int end) {
  const auto& segments = whole.sequence.segments();
  std::size_t at = 1;
  std::ptrdiff_t rest = end;
  for (; at + 2 < segments.size() && rest >= std::ssize(segments[at]->ids); at += 2)
    rest -= std::ssize(segments[at]->ids) + std::ssize(segments[at + 1]->ids);
  const Segment& turn = *segments.at(at);
  Prefix prefix{std::make_shared<const Trajectory>(before_turn(whole, static_cast<int>(at / 2)))};
  prefix.turn.ids = part_of(turn, 0, std::clamp<std::ptrdiff_t>(rest, 0, std::ssize(turn.ids))).ids;
  prefix.turn.logprobs.assign(prefix.turn.ids.size(), NAN);
  return prefix;
}

void append_to(Segment& segment, const Segment& more) {
  std::ranges::copy(more.ids, std::back_inserter(segment.ids));
  std::ranges::copy(more.logprobs, std::back_inserter(segment.logprobs));
  std::ranges::copy(more.best_logprobs, std::back_inserter(segment.best_logprobs));
}

Stepper::Stepper(const Task& task)
    : task_(task), policy_(dynamic_cast<const TokenPolicy&>(task.policy)) {}

std::vector<Generation> Stepper::generate(std::vector<GenerateRequest> requests) {
  for (const GenerateRequest& request : requests) cost_.requested += std::ssize(request.prompt);
  std::vector<Generation> generations;
  for (auto& future : policy_.setup().engine.generate(std::move(requests))) {
    const Generation& generation = generations.emplace_back(future.get());
    cost_.generated += std::ssize(generation.segment.ids);
    cost_.computed += generation.computed_tokens;
  }
  return generations;
}

std::vector<Trajectory> Stepper::sample_whole(int count) {
  std::vector<Trajectory> group = task_.earlier;
  if (std::ssize(group) >= count || std::ranges::any_of(group, &Trajectory::failed)) group.clear();
  std::vector<int> numbers(count - group.size());
  std::iota(numbers.begin(), numbers.end(), std::ssize(group));
  std::ranges::move(sample(task_, numbers, lease_.get_token()), std::back_inserter(group));
  for (const Trajectory& whole : group) {
    if (whole.failed()) throw Error(ErrorCode::system, whole.error);
    cost_ += cost_of(whole);
  }
  return group;
}

/// Without the last ids, if they hold only the start of a character.
std::span<const Token> Stepper::whole_characters(std::span<const Token> ids) const {
  int bytes_seen = 0;
  for (std::size_t size = ids.size(); size > 0 && bytes_seen < 4; --size) {
    const std::string bytes = policy_.setup().chat.tokenizer().bytes(ids[size - 1]);
    for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte) {
      ++bytes_seen;
      // In UTF-8, that is the length for a first byte, and 1 for each later one.
      const int ones = std::countl_one(static_cast<unsigned char>(*byte));
      if (ones != 1) return ones > bytes_seen ? ids.first(size - 1) : ids;
    }
  }
  return ids;
}

bool Stepper::ends_on_stop(std::span<const Token> ids) const {
  return std::ranges::any_of(policy_.setup().sampling.stop,
                             [&](const std::string& text) { return ends_on_text(ids, text); });
}

Segment Stepper::up_to_stop(std::vector<Token> start, const Segment& sampled) const {
  for (auto id = sampled.ids.begin(); id != sampled.ids.end(); ++id) {
    start.push_back(*id);
    if (ends_on_stop(start)) return part_of(sampled, 0, id + 1 - sampled.ids.begin());
  }
  return sampled;
}

/// Whether the last id completes the text.
bool Stepper::ends_on_text(std::span<const Token> ids, std::string_view text) const {
  const Tokenizer& tokenizer = policy_.setup().chat.tokenizer();
  const std::string last = tokenizer.bytes(ids.back());
  std::string before;
  for (std::size_t i = ids.size() - 1; i > 0 && before.size() < text.size(); --i)
    before.insert(0, tokenizer.bytes(ids[i - 1]));
  before.erase(0, before.size() - std::min(before.size(), text.size() - 1));
  return (before + last).find(text) != std::string::npos;
}

std::optional<FinishReason> Stepper::finish_of(const Prefix& prefix) const {
  const SamplingOptions& options = policy_.setup().sampling;
  const auto has_last = [&](const std::vector<Token>& ids) {
    return std::ranges::count(ids, prefix.turn.ids.back()) > 0;
  };
  if ((!options.ignore_eos && has_last(policy_.setup().end_tokens)) || has_last(options.stop_ids) ||
      ends_on_stop(prefix.turn.ids))
    return FinishReason::stop;
  if (policy_.room_left(prefix.turn_start->sequence) > std::ssize(prefix.turn.ids))
    return std::nullopt;
  return FinishReason::length;
}

bool Stepper::add(const Segment& more, Prefix& prefix, Extension& extension) const {
  append_to(extension.segment, more);
  append_to(prefix.turn, more);
  extension.finish = finish_of(prefix);

  // A character that the boundary splits belongs to the next step.
  const std::span<const Token> turn = prefix.turn.ids;
  const std::string whole = policy_.text_of(extension.finish ? turn : whole_characters(turn));
  std::string_view text = std::string_view(whole).substr(std::min(prefix.text_size, whole.size()));
  extension.text_size = prefix.text_size += text.size();

  const std::string_view tag = trimmed(task_.step_separator);
  for (text = trimmed(text); !tag.empty() && text.ends_with(tag);)
    text = trimmed(text.substr(0, text.size() - tag.size()));
  extension.text = text;
  return !text.empty() || extension.finish;
}

std::vector<Extension> Stepper::extend(std::vector<Request> requests) {
  std::vector<Extension> steps(requests.size());
  std::vector<std::size_t> open(requests.size());
  std::iota(open.begin(), open.end(), 0);
  while (!open.empty()) {
    std::vector<GenerateRequest> batch;
    for (const std::size_t i : open) {
      batch.push_back(policy_.request_after(requests[i].prefix.sequence(), requests[i].seed));
      batch.back().keep_until = lease_.get_token();
      SamplingOptions& sampling = batch.back().sampling;
      sampling.max_tokens = std::min(sampling.max_tokens, task_.config.search.step_tokens);
      sampling.stop.push_back(task_.step_separator);
    }
    const std::vector<Generation> generations = generate(std::move(batch));
    auto next = generations.begin();
    for (const std::size_t i : std::exchange(open, {})) {
      const Segment more = up_to_stop(requests[i].prefix.turn.ids, (next++)->segment);
      if (!add(more, requests[i].prefix, steps[i])) open.push_back(i);
    }
  }
  for_each_rollout(task_, steps.size(), [&](std::size_t i) {
    const auto& [prefix, seed, is_last] = requests[i];
    if (!steps[i].finish && !is_last) return;
    Trajectory rollout = *prefix.turn_start;
    const FinishReason finish = steps[i].finish.value_or(FinishReason::length);
    const Turn turn = policy_.add_turn({prefix.turn, finish}, rollout);
    Conversation conversation(task_, rollout);
    conversation.answer(turn, is_last);
    std::move(conversation).suspend();
    end_turn(prefix, std::move(rollout), steps[i]);
  });
  return steps;
}

std::vector<Trajectory> Stepper::complete(std::span<const Request> requests) {
  std::vector<GenerateRequest> batch;
  for (const Request& request : requests)
    batch.push_back(policy_.request_after(request.prefix.sequence(), request.seed));
  const std::vector<Generation> endings = generate(std::move(batch));

  std::vector<Trajectory> rollouts(requests.size());
  for_each_rollout(task_, requests.size(), [&](std::size_t i) {
    const Prefix& prefix = requests[i].prefix;
    const Segment rest = up_to_stop(prefix.turn.ids, endings[i].segment);
    Generation whole{prefix.turn};
    append_to(whole.segment, rest);
    whole.segment.best_logprobs.clear();
    if (rest.ids.size() == endings[i].segment.ids.size())
      whole.finish_reason = endings[i].finish_reason;

    rollouts[i] = *prefix.turn_start;
    const Turn turn = policy_.add_turn(std::move(whole), rollouts[i]);
    Conversation conversation(task_, rollouts[i]);
    if (conversation.answer(turn)) conversation.play(requests[i].seed);
  });
  for (std::size_t i = 0; i < requests.size(); ++i)
    cost_ += cost_of(rollouts[i], requests[i].prefix.turn_start->sequence.segments().size() + 1);
  return rollouts;
}

std::vector<Extension> Stepper::cut(const Trajectory& whole) const {
  const auto& segments = whole.sequence.segments();
  const int turns = static_cast<int>(segments.size() / 2);
  std::vector<Extension> steps;
  auto turn_start = std::make_shared<const Trajectory>(before_turn(whole, 0));
  for (int turn = 0; turn < turns; ++turn) {
    const Segment& sampled = *segments[2 * turn + 1];
    const std::ptrdiff_t size = std::ssize(sampled.ids);
    Prefix prefix{turn_start};
    Extension step;
    for (std::ptrdiff_t first = 0, end = 1; end <= size; ++end) {
      const std::span piece(sampled.ids.begin() + first, sampled.ids.begin() + end);
      const bool is_boundary = end == size || end - first == task_.config.search.step_tokens ||
                               ends_on_text(piece, task_.step_separator);
      if (!is_boundary) continue;
      const bool is_step = add(part_of(sampled, std::exchange(first, end), end), prefix, step);
      if (is_step && end < size) steps.push_back(std::exchange(step, {}));
    }
    end_turn(prefix, turn + 1 < turns ? before_turn(whole, turn + 1) : whole, step);
    turn_start = steps.emplace_back(std::move(step)).after;
  }
  return steps;
}

}  // namespace rollmark
