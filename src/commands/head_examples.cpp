#include "commands/head_examples.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <mutex>

#include "base/fail.h"
#include "base/workers.h"

namespace rollmark {
namespace {

constexpr std::size_t rows_in_flight = 32;

/// Each has the better response, and then the worse.
std::vector<std::pair<std::size_t, std::size_t>> pairs_of(const std::vector<double>& labels) {
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  for (std::size_t better = 0; better < labels.size(); ++better) {
    for (std::size_t worse = 0; worse < labels.size(); ++worse) {
      if (labels[better] > labels[worse]) pairs.emplace_back(better, worse);
    }
  }
  return pairs;
}

using PendingStates = std::vector<std::future<std::vector<float>>>;

PendingStates start_reading(std::vector<Group>& groups, const HeadInput& input,
                            const std::stop_token& stop, std::atomic<int>& cut) {
  PendingStates pending;
  for (Group& group : groups) {
    group.caller.stop = stop;
    for (const Trajectory& trajectory : group.trajectories) {
      Score notes;
      pending.push_back(input.states(group, trajectory, notes));
      cut += notes.truncated ? 1 : 0;
    }
  }
  return pending;
}

/// One for each step, or else for each response.
std::vector<std::vector<float>> states_of(PendingStates pending, int width) {
  std::vector<std::vector<float>> states;
  for (auto& future : pending) {
    const std::vector<float> all = future.get();
    if (!std::ranges::all_of(all, [](float value) { return std::isfinite(value); }))
      fail(ErrorCode::model, "the model's state is not finite. Try --dtype f32.");
    for (auto at = all.begin(); at != all.end(); at += width) states.emplace_back(at, at + width);
  }
  return states;
}

std::vector<Example> examples_of(const RowLabels& labels, std::vector<std::vector<float>> states) {
  std::vector<Example> examples;
  if (labels.layout != LabelLayout::preferences) {
    for (const bool label : example_labels(labels))
      examples.push_back({std::move(states.at(examples.size())), label});
    return examples;
  }
  for (const auto& [better, worse] : pairs_of(labels.labels)) {
    std::vector<float>& gap = examples.emplace_back(Example{states[better], true}).features;
    std::ranges::transform(gap, states[worse], gap.begin(), std::minus());
  }
  return examples;
}

}  // namespace

HeadKind head_kind_for(LabelLayout layout) {
  if (layout == LabelLayout::steps) return HeadKind::step;
  return layout == LabelLayout::outcomes ? HeadKind::outcome : HeadKind::reward;
}

std::vector<bool> example_labels(const RowLabels& labels) {
  if (labels.layout == LabelLayout::steps) return labels.steps_right;
  if (labels.layout == LabelLayout::outcomes) return {labels.labels[0] == 1};
  std::vector<bool> all_true(pairs_of(labels.labels).size(), true);
  return all_true;
}

std::vector<ExamplesByRow> read_examples(const LabelledSet& rows, std::span<const HeadInput> inputs,
                                         const RunObserver& observer, const std::stop_token& stop) {
  std::vector<ExamplesByRow> examples(inputs.size(), ExamplesByRow(rows.size()));
  const int width = inputs[0].scorer().info().hidden_size;
  std::atomic<int> cut = 0;
  std::mutex mutex;
  Progress progress{.problems = std::ssize(rows)};
  const auto start = std::chrono::steady_clock::now();
  InnerStop abandon(stop);
  for_each_index(rows.size(), rows_in_flight, abandon, [&](std::size_t i) {
    at_place(rows.place(i), [&] {
      std::vector<Group> groups = rows.groups(i);
      // All are asked for together, so that they share their tokens' computation.
      std::vector<PendingStates> pending;
      for (const HeadInput& input : inputs)
        pending.push_back(start_reading(groups, input, abandon.get_token(), cut));
      for (std::size_t way = 0; way < inputs.size(); ++way)
        examples[way][i] = examples_of(rows.labels(i), states_of(std::move(pending[way]), width));
    });
    const std::lock_guard lock(mutex);
    ++progress.done;
    progress.seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    observer.on_progress(progress);
  });
  if (cut > 0)
    observer.on_note(fmt::format("{} texts are beyond the model's context, and were read in parts.",
                                 cut.load() / std::ssize(inputs)));
  return examples;
}

}  // namespace rollmark
