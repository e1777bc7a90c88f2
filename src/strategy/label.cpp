#include "strategy/label.h"

#include <algorithm>

#include "base/fail.h"
#include "base/fingerprint.h"
#include "base/seeds.h"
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
  Labelling(const Policy& policy, const LabelSetup& setup, const Problem& problem, Trajectory root)
      : policy_(policy),
        setup_(setup),
        problem_(problem),
        root_(std::move(root)),
        stepper_(policy, setup.rules) {}

  const Cost& cost() const { return stepper_.cost(); }

  std::vector<Trajectory> sample_solutions() {
    std::vector<Trajectory> solutions = stepper_.sample_whole(problem_, setup_.n);
    for (Trajectory& solution : solutions) solution.steps = sampled_steps(solution);
    return solutions;
  }

  /// A rollout keeps its own ids and its prompt, if they are this tokenizer's.
  Trajectory given_solution(const Trajectory& given) const {
    Trajectory solution = root_;
    solution.response = given.response;
    solution.messages.push_back({.role = "assistant", .content = solution.response});
    solution.finish_reason = given.finish_reason;
    solution.state = RolloutState::completed;
    solution.steps = given.steps;
    if (given.steps.empty()) return solution;
    const bool has_own_ids = given.sequence.segments().size() == 2 &&
                             stepper_.text_of(given.sequence.response_ids()) == given.response;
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
    const bool is_right = setup_.grade({solution})[0];
    marks.soft_labels.back() = is_right ? 1 : 0;
    if (!setup_.options.bisect) {
      measure(solution, 0, count - 1, marks);
      for (std::size_t i = 0; i < count; ++i) marks.labels[i] = marks.soft_labels[i] > 0;
    } else if (!is_right) {
      const auto wrong = static_cast<std::ptrdiff_t>(first_error(solution, marks));
      std::fill(marks.labels.begin() + wrong, marks.labels.end(), false);
    }
    return marks;
  }

 private:
  std::vector<Step> sampled_steps(const Trajectory& solution) const {
    std::vector<Step> steps;
    int end = 0;
    for (const Extension& step : stepper_.cut(solution)) {
      end += static_cast<int>(step.segment.ids.size());
      if (!step.text.empty()) steps.push_back({.text = step.text, .end = end});
    }
    return steps;
  }

  /// These ids were not sampled, so their loss mask is 0.
  void encode(Trajectory& solution) const {
    const bool has_ended = solution.finish_reason == FinishReason::stop;
    const auto end = has_ended ? policy_.chat.usual_end(policy_.end_tokens) : std::nullopt;
    std::vector<std::string> texts(solution.steps.size());
    std::ranges::transform(solution.steps, texts.begin(), &Step::text);
    const MarkedTokens tokens = encode_steps(setup_.quoting, solution.response, texts, end);
    solution.sequence.append({.origin = Origin::chat_template, .ids = tokens.ids});
    for (std::size_t i = 0; i < texts.size(); ++i) solution.steps[i].end = tokens.places[i] + 1;
  }

  Sequence start_of(const Trajectory& solution, const std::vector<Token>& prefix) const {
    Sequence sequence;
    sequence.append(*solution.sequence.segments().front());
    sequence.append({.origin = Origin::chat_template, .ids = prefix});
    if (room_left(policy_, sequence) > 0) return sequence;
    fail(ErrorCode::capacity,
         "The solution's first {} tokens leave no room for an ending. Raise --max-tokens or "
         "--max-context.",
         prefix.size());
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
        policy_.max_context, solution.sequence.size() + policy_.sampling.max_tokens);
    const std::size_t count =
        std::max<std::size_t>(most_tokens_at_once / longest / setup_.options.completions, 1);
    for (; first < end; first += count)
      measure_at_once(solution, first, std::min(first + count, end), marks);
  }

  /// Solutions that start alike share their soft labels.
  void measure_at_once(const Trajectory& solution, std::size_t first, std::size_t end,
                       StepMarks& marks) {
    const std::vector<Token> ids = solution.sequence.response_ids();
    const auto prefix_at = [&](std::size_t step) {
      return std::vector<Token>(ids.begin(), ids.begin() + solution.steps[step].end);
    };
    const std::uint64_t seed =
        child_seed(problem_seed(policy_.seed, problem_.id), completion_branch + solution.sample);
    std::vector<std::vector<Token>> prefixes;
    std::vector<GenerateRequest> requests;
    for (std::size_t step = first; step < end; ++step) {
      if (shares_.contains(key_of(prefix_at(step)))) continue;
      const Sequence sequence = start_of(solution, prefixes.emplace_back(prefix_at(step)));
      for (int number = 0; number < setup_.options.completions; ++number) {
        requests.push_back(
            stepper_.request_after(sequence, child_seed(child_seed(seed, step), number)));
        // Nothing goes on from a completion.
        requests.back().keep_until = {};
      }
    }
    const std::vector<Generation> endings = stepper_.generate(std::move(requests));
    std::span rest(endings);
    for (const std::vector<Token>& prefix : prefixes) {
      shares_[key_of(prefix)] =
          share_right(solution, prefix, rest.first(setup_.options.completions));
      rest = rest.subspan(setup_.options.completions);
    }
    for (std::size_t step = first; step < end; ++step)
      marks.soft_labels[step] = shares_.at(key_of(prefix_at(step)));
  }

  double share_right(const Trajectory& solution, const std::vector<Token>& prefix,
                     std::span<const Generation> endings) const {
    std::vector<Trajectory> completed;
    for (const Generation& ending : endings) {
      const std::vector<Token> rest = stepper_.up_to_stop(prefix, ending.segment).ids;
      std::vector<Token> ids = prefix;
      ids.insert(ids.end(), rest.begin(), rest.end());
      Trajectory& whole = completed.emplace_back();
      whole.response = stepper_.text_of(ids);
      if (rest.size() == ending.segment.ids.size()) whole.finish_reason = ending.finish_reason;
      whole.sequence.append(*solution.sequence.segments().front());
      whole.sequence.append({.origin = Origin::chat_template, .ids = std::move(ids)});
    }
    const std::vector<bool> right = setup_.grade(std::move(completed));
    return static_cast<double>(std::count(right.begin(), right.end(), true)) /
           static_cast<double>(right.size());
  }

  const Policy& policy_;
  const LabelSetup& setup_;
  const Problem& problem_;
  Trajectory root_;
  Stepper stepper_;
  std::map<std::string, double> shares_;
};

}  // namespace

RolloutGroup label(const Policy& policy, const LabelSetup& setup, const Problem& problem,
                   const std::optional<Trajectory>& given) {
  const int count = !given ? setup.n : 1;
  const Trajectory root = root_of(policy, problem);
  if (root.failed()) return failed_group(root, count, root.error);
  Labelling labelling(policy, setup, problem, root);
  RolloutGroup group;
  try {
    group.trajectories =
        !given ? labelling.sample_solutions() : std::vector{labelling.given_solution(*given)};
    for (const Trajectory& solution : group.trajectories)
      group.marks.push_back(labelling.marks_of(solution));
  } catch (const std::exception& error) {
    if (ends_the_job(error)) throw;
    group = failed_group(root, count, error.what());
  }
  group.policy = labelling.cost();
  return group;
}

std::vector<StepMarks> relabel(const Policy& policy, const LabelSetup& setup,
                               const Problem& problem, std::span<const Trajectory> solutions) {
  Labelling labelling(policy, setup, problem, {});
  std::vector<StepMarks> marks;
  for (const Trajectory& solution : solutions) marks.push_back(labelling.marks_of(solution));
  return marks;
}

}  // namespace rollmark
