#include "strategy/label.h"

#include <algorithm>

#include "base/fail.h"
#include "base/fingerprint.h"
#include "base/seeds.h"
#include "rollout/conversation_state.h"
#include "strategy/conversation.h"
#include "strategy/step_tree.h"
#include "text/steps.h"

namespace rollmark {
namespace {

/// Sets the streams of completions apart from those of solutions.
constexpr std::uint64_t completion_branch = 1ULL << 40;

constexpr std::size_t most_tokens_at_once = 1 << 18;

std::string key_of(const std::vector<Token>& prefix) {
  Fingerprint key;
  key.add({reinterpret_cast<const char*>(prefix.data()), std::span(prefix).size_bytes()});
  return key.text();
}

class Labelling {
 public:
  explicit Labelling(const Task& task)
      : task_(task), options_(task.config.label), stepper_(task), policy_(stepper_.policy()) {}

  const Cost& cost() const { return stepper_.cost(); }

  std::vector<Trajectory> sample_solutions() {
    std::vector<Trajectory> solutions = stepper_.sample_whole(task_.config.n);
    for (Trajectory& solution : solutions) solution.steps = sampled_steps(solution);
    return solutions;
  }

  /// A rollout keeps its own ids and its prompt, if they are this tokenizer's.
  Trajectory given_solution(const Trajectory& given, Trajectory solution) const {
    if (has_called_tools(given)) return given_conversation(given);
    if (solution.tool_use) solution.tool_use->turns = 1;
    solution.response = given.response;
    solution.messages.push_back({.role = "assistant", .content = solution.response});
    solution.finish_reason = given.finish_reason;
    solution.state = RolloutState::completed;
    solution.steps = given.steps;
    if (given.steps.empty()) return solution;
    const bool has_own_ids = given.sequence.segments().size() == 2 &&
                             policy_.text_of(given.sequence.response_ids()) == given.response;
    if (has_own_ids) {
      solution.sequence = given.sequence;
      if (given.steps[0].end == 0) solution.steps = sampled_steps(solution);
    } else {
      encode(solution);
    }
    return solution;
  }

  StepMarks marks_of(const Trajectory& solution) {
    const std::size_t count = solution.steps.size();
    StepMarks marks{.labels = std::vector<bool>(count, true),
                    .soft_labels = std::vector<std::optional<double>>(count)};
    if (count == 0) return marks;
    // After the last step, there is nothing left to complete.
    const bool is_right = task_.grade({solution})[0];
    marks.soft_labels.back() = is_right ? 1 : 0;
    if (!options_.bisect) {
      measure(solution, 0, count - 1, marks);
      for (std::size_t i = 0; i < count; ++i) marks.labels[i] = marks.soft_labels[i] > 0;
    } else if (!is_right) {
      const auto wrong = static_cast<std::ptrdiff_t>(first_error(solution, marks));
      std::fill(marks.labels.begin() + wrong, marks.labels.end(), false);
    }
    return marks;
  }

 private:
  /// Several turns cannot be encoded again, so their ids must be this tokenizer's.
  Trajectory given_conversation(Trajectory solution) const {
    const auto& segments = solution.sequence.segments();
    const std::size_t turns = solution.tool_use->turns;
    if (!prefill_of(solution.sequence).empty())
      fail(ErrorCode::input,
           "The rollout has a prefill and calls tools. Sample it with no prefill.");
    const bool has_own_ids =
        turns > 0 && segments.size() / 2 == turns &&
        (solution.finish_reason != FinishReason::stop ||
         policy_.text_of(segments.back()->ids).find(solution.response) != std::string::npos);
    if (!has_own_ids) {
      fail(ErrorCode::input,
           "The rollout called tools, and its ids are not this model's. Label it with the model "
           "that wrote it.");
    }
    solution.state = RolloutState::completed;
    if (solution.steps.empty() || solution.steps[0].end == 0)
      solution.steps = sampled_steps(solution);
    return solution;
  }

  std::vector<Step> sampled_steps(const Trajectory& solution) const {
    std::vector<Step> steps;
    int end = 0;
    Extension before;
    for (Extension& step : stepper_.cut(solution)) {
      end = end_after(before, end, step);
      if (!step.text.empty()) steps.push_back({.text = step.text, .end = end});
      before = std::move(step);
    }
    return steps;
  }

  /// These ids were not sampled, so their loss mask is 0.
  void encode(Trajectory& solution) const {
    const bool has_ended = solution.finish_reason == FinishReason::stop;
    const TokenPolicy::Setup& setup = policy_.setup();
    const auto end = has_ended ? setup.chat.usual_end(setup.end_tokens) : std::nullopt;
    std::vector<std::string> texts(solution.steps.size());
    std::ranges::transform(solution.steps, texts.begin(), &Step::text);
    const MarkedTokens tokens = encode_steps(*task_.quoting, solution.response, texts, end);
    solution.sequence.append({.origin = Origin::chat_template, .ids = tokens.ids});
    for (std::size_t i = 0; i < texts.size(); ++i) solution.steps[i].end = tokens.places[i] + 1;
  }

  void require_room(const Sequence& start) const {
    if (policy_.room_left(start) > 0) return;
    fail(ErrorCode::capacity,
         "The solution's first {} tokens leave no room for an ending. Raise --max-tokens or "
         "--max-context.",
         start.response_ids().size());
  }

  std::size_t first_error(const Trajectory& solution, StepMarks& marks) {
    std::size_t low = 0;
    std::size_t high = solution.steps.size() - 1;
    while (low < high) {
      const std::size_t middle = (low + high) / 2;
      measure(solution, middle, middle + 1, marks);
      if (marks.soft_labels[middle] > 0) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  /// Sets the soft labels of the steps from `first` up to `end`, so many at a time that the
  /// completions under way take a bounded memory.
  void measure(const Trajectory& solution, std::size_t first, std::size_t end, StepMarks& marks) {
    const std::size_t longest = std::min<std::size_t>(
        policy_.setup().max_context, solution.sequence.size() + task_.config.sampling.max_tokens);
    const std::size_t count =
        std::max<std::size_t>(most_tokens_at_once / longest / options_.completions, 1);
    for (; first < end; first += count)
      measure_at_once(solution, first, std::min(first + count, end), marks);
  }

  /// Solutions that start alike share their soft labels.
  void measure_at_once(const Trajectory& solution, std::size_t first, std::size_t end,
                       StepMarks& marks) {
    const std::uint64_t seed =
        child_seed(policy_.setup().seed, completion_branch + solution.sample);
    std::vector<std::string> keys;
    std::vector<std::string> new_keys;
    std::vector<Stepper::Request> requests;
    for (std::size_t step = first; step < end; ++step) {
      const Prefix prefix = prefix_of(solution, solution.steps[step].end);
      const Sequence start = prefix.sequence();
      if (shares_.contains(keys.emplace_back(key_of(start.response_ids())))) continue;
      require_room(start);
      new_keys.push_back(keys.back());
      for (int number = 0; number < options_.completions; ++number)
        requests.push_back({prefix, child_seed(child_seed(seed, step), number)});
    }
    const std::vector<Trajectory> endings = stepper_.complete(requests);
    auto own = endings.begin();
    for (const std::string& key : new_keys) {
      const std::vector<bool> right = task_.grade({own, own + options_.completions});
      own += options_.completions;
      shares_[key] =
          static_cast<double>(std::count(right.begin(), right.end(), true)) / options_.completions;
    }
    for (std::size_t step = first; step < end; ++step)
      marks.soft_labels[step] = shares_.at(keys[step - first]);
  }

  const Task& task_;
  const LabelOptions& options_;
  Stepper stepper_;
  const TokenPolicy& policy_;
  std::map<std::string, double> shares_;
};

}  // namespace

RolloutGroup label(const Task& task) {
  const int count = task.solution ? 1 : task.config.n;
  const Trajectory root = root_of(task);
  if (root.failed()) return failed_group(root, count, root.error);

  Labelling labelling(task);
  RolloutGroup group;
  try {
    group.trajectories = task.solution ? std::vector{labelling.given_solution(*task.solution, root)}
                                       : labelling.sample_solutions();
    for (const Trajectory& solution : group.trajectories)
      group.marks.push_back(labelling.marks_of(solution));
  } catch (const std::exception& error) {
    if (ends_the_job(error)) throw;
    group = failed_group(root, count, error.what());
  }
  group.policy = labelling.cost();
  return group;
}

std::vector<StepMarks> relabel(const Task& task, std::span<const Trajectory> solutions) {
  Labelling labelling(task);
  std::vector<StepMarks> marks;
  for (const Trajectory& solution : solutions) marks.push_back(labelling.marks_of(solution));
  return marks;
}

}  // namespace rollmark
