#include "strategy/label.h"

#include <algorithm>
#include <numeric>

#include "core/fail.h"
#include "core/seeds.h"
#include "strategy/sample.h"
#include "strategy/step_tree.h"
#include "text/steps.h"

namespace rollmark {
namespace {

/// Sets the streams of completions apart from those of solutions.
constexpr std::uint64_t completion_branch = 1ULL << 40;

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
    std::vector<int> numbers(setup_.n);
    std::iota(numbers.begin(), numbers.end(), 0);
    std::vector<Trajectory> solutions = sample(policy_, problem_, numbers);
    for (Trajectory& solution : solutions) {
      if (solution.failed()) throw Error(ErrorCode::system, solution.error);
      stepper_.count(solution);
      int end = 0;
      for (const Extension& step : stepper_.cut(solution)) {
        end += static_cast<int>(step.segment.ids.size());
        if (!step.text.empty()) solution.steps.push_back({.text = step.text, .end = end});
      }
    }
    return solutions;
  }

  /// Its ids were not sampled, so their loss mask is 0.
  Trajectory given_solution(const std::vector<std::string>& steps) const {
    const MarkedTokens tokens =
        encode_steps(setup_.quoting, steps, setup_.rules.separator,
                     policy_.chat.usual_end(policy_.engine.info().end_tokens));
    Trajectory solution = root_;
    solution.sequence.append({.origin = Origin::chat_template, .ids = tokens.ids});
    for (std::size_t i = 0; i < steps.size(); ++i)
      solution.steps.push_back({.text = steps[i], .end = tokens.places[i] + 1});
    solution.response = stepper_.text_of(tokens.ids);
    solution.messages.push_back({.role = "assistant", .content = solution.response});
    solution.state = RolloutState::completed;
    if (room_left(policy_, solution.sequence) >= 0) return solution;
    fail(ErrorCode::capacity,
         "The solution has {} tokens, and does not fit. Raise --max-tokens or --max-context.",
         tokens.ids.size());
  }

  StepMarks marks_of(const Trajectory& solution) {
    const std::size_t count = solution.steps.size();
    StepMarks marks{.labels = std::vector<bool>(count, true),
                    .soft_labels = std::vector<std::optional<double>>(count)};
    if (count == 0) return marks;
    // After the last step, there is nothing left to complete.
    const bool is_right = setup_.grade({solution.response})[0];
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

  /// Sets the soft labels of the steps from `first` up to `end`. Solutions that start alike share
  /// them.
  void measure(const Trajectory& solution, std::size_t first, std::size_t end, StepMarks& marks) {
    const std::vector<Token> ids = solution.sequence.response_ids();
    const auto prefix_at = [&](std::size_t step) {
      return std::vector<Token>(ids.begin(), ids.begin() + solution.steps[step].end);
    };
    const std::uint64_t seed =
        child_seed(problem_seed(policy_.seed, problem_.id), completion_branch + solution.sample);
    std::vector<std::vector<Token>> prefixes;
    std::vector<GenerateRequest> requests;
    for (std::size_t step = first; step < end; ++step) {
      if (shares_.contains(prefix_at(step))) continue;
      Sequence sequence = root_.sequence;
      sequence.append(
          {.origin = Origin::chat_template, .ids = prefixes.emplace_back(prefix_at(step))});
      for (int number = 0; number < setup_.options.completions; ++number)
        requests.push_back(
            stepper_.request_after(sequence, child_seed(child_seed(seed, step), number)));
    }
    const std::vector<Generation> endings = stepper_.generate(std::move(requests));
    std::span rest(endings);
    for (const std::vector<Token>& prefix : prefixes) {
      shares_[prefix] = share_right(prefix, rest.first(setup_.options.completions));
      rest = rest.subspan(setup_.options.completions);
    }
    for (std::size_t step = first; step < end; ++step)
      marks.soft_labels[step] = shares_.at(prefix_at(step));
  }

  double share_right(const std::vector<Token>& prefix, std::span<const Generation> endings) const {
    std::vector<std::string> responses;
    for (const Generation& ending : endings) {
      std::vector<Token> ids = prefix;
      std::ranges::copy(ending.segment.ids, std::back_inserter(ids));
      responses.push_back(stepper_.text_of(ids));
    }
    const std::vector<bool> right = setup_.grade(responses);
    return static_cast<double>(std::count(right.begin(), right.end(), true)) /
           static_cast<double>(right.size());
  }

  const Policy& policy_;
  const LabelSetup& setup_;
  const Problem& problem_;
  Trajectory root_;
  Stepper stepper_;
  std::map<std::vector<Token>, double> shares_;
};

}  // namespace

SteppedGroup label(const Policy& policy, const LabelSetup& setup, const Problem& problem,
                   const std::vector<std::string>& given) {
  const int count = given.empty() ? setup.n : 1;
  const Trajectory root = root_of(policy, problem);
  if (root.failed()) return failed_group(root, count, root.error);
  Labelling labelling(policy, setup, problem, root);
  SteppedGroup group;
  try {
    group.trajectories =
        given.empty() ? labelling.sample_solutions() : std::vector{labelling.given_solution(given)};
    for (const Trajectory& solution : group.trajectories)
      group.marks.push_back(labelling.marks_of(solution));
  } catch (const std::exception& error) {
    if (is_cancellation(error)) throw;
    group = failed_group(root, count, error.what());
  }
  group.policy = labelling.cost();
  return group;
}

}  // namespace rollmark
