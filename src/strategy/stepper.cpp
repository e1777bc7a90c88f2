#include "strategy/stepper.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "base/strings.h"
#include "rollmark/error.h"
#include "strategy/sample.h"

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

}  // namespace

void append_to(Segment& segment, const Segment& more) {
  std::ranges::copy(more.ids, std::back_inserter(segment.ids));
  std::ranges::copy(more.logprobs, std::back_inserter(segment.logprobs));
  std::ranges::copy(more.best_logprobs, std::back_inserter(segment.best_logprobs));
}

Stepper::Stepper(Policy policy, StepRules rules)
    : policy_(std::move(policy)), rules_(std::move(rules)) {
  policy_.keep_until = lease_.get_token();
}

std::string Stepper::text_of(std::span<const Token> response) const {
  return response_text(policy_, response);
}

GenerateRequest Stepper::request_after(const Sequence& sequence, std::uint64_t seed) const {
  return request_for_rest(policy_, sequence, seed);
}

std::vector<Generation> Stepper::generate(std::vector<GenerateRequest> requests) {
  for (const GenerateRequest& request : requests) cost_.requested += std::ssize(request.prompt);
  std::vector<Generation> generations;
  for (auto& future : policy_.engine.generate(std::move(requests))) {
    const Generation& generation = generations.emplace_back(future.get());
    cost_.generated += std::ssize(generation.segment.ids);
    cost_.computed += generation.computed_tokens;
  }
  return generations;
}

std::vector<Trajectory> Stepper::sample_whole(const Problem& problem, int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::vector<Trajectory> group = sample(policy_, problem, numbers);
  for (const Trajectory& whole : group) {
    if (whole.failed()) throw Error(ErrorCode::system, whole.error);
    cost_.requested += std::ssize(whole.sequence.prompt_ids());
    cost_.generated += std::ssize(whole.sequence.response_ids());
    cost_.computed += whole.computed_tokens;
  }
  return group;
}

/// Without the last ids, if they hold only the start of a character.
std::span<const Token> Stepper::whole_characters(std::span<const Token> ids) const {
  int bytes_seen = 0;
  for (std::size_t size = ids.size(); size > 0 && bytes_seen < 4; --size) {
    const std::string bytes = policy_.chat.tokenizer().bytes(ids[size - 1]);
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
  return std::ranges::any_of(policy_.sampling.stop,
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
  const Tokenizer& tokenizer = policy_.chat.tokenizer();
  const std::string last = tokenizer.bytes(ids.back());
  std::string before;
  for (std::size_t i = ids.size() - 1; i > 0 && before.size() < text.size(); --i)
    before.insert(0, tokenizer.bytes(ids[i - 1]));
  before.erase(0, before.size() - std::min(before.size(), text.size() - 1));
  return (before + last).find(text) != std::string::npos;
}

std::optional<FinishReason> Stepper::finish_of(const Sequence& sequence,
                                               std::span<const Token> response) const {
  const SamplingOptions& options = policy_.sampling;
  const auto has_last = [&](const std::vector<Token>& ids) {
    return std::ranges::count(ids, response.back()) > 0;
  };
  if ((!options.ignore_eos && has_last(policy_.end_tokens)) || has_last(options.stop_ids) ||
      ends_on_stop(response))
    return FinishReason::stop;
  return room_left(policy_, sequence) > 0 ? std::nullopt : std::optional(FinishReason::length);
}

bool Stepper::add(const Segment& more, Prefix& prefix, Extension& extension) const {
  append_to(extension.segment, more);
  prefix.sequence.append(more);
  const std::vector<Token> response = prefix.sequence.response_ids();
  extension.finish = finish_of(prefix.sequence, response);

  // A character that the boundary splits belongs to the next step.
  const std::string whole =
      text_of(extension.finish ? std::span(response) : whole_characters(response));
  std::string_view text = std::string_view(whole).substr(std::min(prefix.text_size, whole.size()));
  extension.text_size = prefix.text_size += text.size();
  const std::string_view tag = trimmed(rules_.separator);
  for (text = trimmed(text); !tag.empty() && text.ends_with(tag);)
    text = trimmed(text.substr(0, text.size() - tag.size()));
  extension.text = text;
  return !text.empty() || extension.finish;
}

std::vector<Extension> Stepper::extend(std::vector<Request> requests) {
  std::vector<Extension> extensions(requests.size());
  std::vector<std::size_t> open(requests.size());
  std::iota(open.begin(), open.end(), 0);
  while (!open.empty()) {
    std::vector<GenerateRequest> batch;
    for (const std::size_t i : open) {
      SamplingOptions& sampling =
          batch.emplace_back(request_after(requests[i].prefix.sequence, requests[i].seed)).sampling;
      sampling.max_tokens = std::min(sampling.max_tokens, rules_.most_tokens);
      sampling.stop.push_back(rules_.separator);
    }
    const std::vector<Generation> generations = generate(std::move(batch));
    auto next = generations.begin();
    for (const std::size_t i : std::exchange(open, {})) {
      const Segment more =
          up_to_stop(requests[i].prefix.sequence.response_ids(), (next++)->segment);
      if (!add(more, requests[i].prefix, extensions[i])) open.push_back(i);
    }
  }
  return extensions;
}

std::vector<Extension> Stepper::cut(const Trajectory& whole) const {
  const Segment& sampled = *whole.sequence.segments().back();
  Extension extension;
  Prefix prefix;
  prefix.sequence.append(*whole.sequence.segments().front());
  std::vector<Extension> steps;
  const std::ptrdiff_t size = std::ssize(sampled.ids);
  for (std::ptrdiff_t first = 0, end = 1; end <= size; ++end) {
    const std::span piece(sampled.ids.begin() + first, sampled.ids.begin() + end);
    const bool is_boundary =
        end == size || end - first == rules_.most_tokens || ends_on_text(piece, rules_.separator);
    if (!is_boundary || !add(part_of(sampled, std::exchange(first, end), end), prefix, extension))
      continue;
    steps.push_back(std::exchange(extension, {}));
  }
  return steps;
}

}  // namespace rollmark
