#include "run/group_maker.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "io/tool_columns.h"
#include "run/options.h"
#include "run/scoring.h"
#include "strategy/sample.h"
#include "strategy/step_rewards.h"

namespace rollmark {
namespace {

Guide guide_of(const RewardSet& set) {
  const auto score = [&set](std::span<Group> groups) {
    std::vector<RewardSet::Pending> pending;
    for (const Group& group : groups) pending.push_back(set.start(group));
    for (std::size_t i = 0; i < groups.size(); ++i) set.finish(std::move(pending[i]), groups[i]);
  };
  return {.score = score, .traits = set.parts()[0].traits, .aggregate = set.parts()[0].aggregate};
}

}  // namespace

RewardSet make_guide(const RunConfig& config, Models& models) {
  RunConfig alone = config;
  alone.rewards.assign(config.search.guide.empty() ? 0 : 1, config.search.guide);
  RewardSet guide(alone, models, "--guide");
  if (alone.rewards.empty()) return guide;
  const RewardTraits& needs = guide.needs();
  if (needs.reference == Need::required)
    fail(ErrorCode::usage,
         "--guide never sees the reference, and this reward needs it. Give it as --reward.");
  if (guide.parts().empty() || needs.rivals == Need::required || needs.reads_tools ||
      guide.parts()[0].weight != 1) {
    fail(ErrorCode::usage,
         "--guide must score one text by itself, with no weight. Give prm, model, judge, "
         "confidence or head.");
  }
  return guide;
}

GroupMaker::GroupMaker(const Parts& parts, const std::vector<Token>& end_tokens,
                       const RunObserver& observer)
    : parts_(parts), rules_{step_separator_of(parts.config), parts.config.search.step_tokens} {
  if (parts.kind == RunKind::guided) guide_ = guide_of(parts.guide);
  if (guide_ && !parts.config.step_separator && !guide_->traits.step_separator.empty())
    rules_.separator = guide_->traits.step_separator;
  if (parts.kind == RunKind::labels) quoting_.emplace(parts.chat.tokenizer());
  if (parts.kind != RunKind::tools) return;
  tool_format_.emplace(parts.chat, parts.config.tools, end_tokens);
  std::ranges::for_each(tool_format_->notes(), observer.on_note);
}

Problem GroupMaker::with_system(Problem problem) const {
  const std::optional<std::string>& system = parts_.config.system;
  if (system && problem.messages.front().role != "system")
    problem.messages.insert(problem.messages.begin(), {.role = "system", .content = *system});
  return problem;
}

SteppedGroup GroupMaker::make(const Policy& policy, const ProblemRow& row,
                              SteppedGroup earlier) const {
  const RunConfig& config = parts_.config;
  if (guide_) {
    SteppedGroup group = search(policy, {*guide_, config.search, rules_, config.n},
                                with_system(row.problem), row.problem);
    place_step_rewards(group, config.advantage, config.advantage_epsilon);
    return group;
  }
  if (quoting_) {
    const auto grade_all = [&](const auto& responses) {
      return grade(row, responses, policy.stop);
    };
    return label(policy, {grade_all, *quoting_, config.label, rules_, config.n},
                 with_system(row.problem), row.solution);
  }
  sample_missing(policy, row, earlier.trajectories);
  return earlier;
}

void GroupMaker::sample_missing(const Policy& policy, const ProblemRow& row,
                                std::vector<Trajectory>& group) const {
  std::vector<int> missing;
  for (int number = 0; number < parts_.config.n; ++number) {
    if (group.empty() || group[number].state == RolloutState::failed) missing.push_back(number);
  }
  group.resize(parts_.config.n);
  const Problem problem = with_system(row.problem);
  std::vector<Trajectory> made;
  if (tool_format_) {
    const ToolSetup tools{parts_.toolbox, *tool_format_, parts_.config.tools.max_turns};
    made = sample_with_tools(policy, tools, problem, tools_kwargs_of(*row.columns), missing);
  } else {
    made = sample(policy, problem, missing);
  }
  for (std::size_t i = 0; i < made.size(); ++i) group[missing[i]] = std::move(made[i]);
}

std::vector<bool> GroupMaker::grade(const ProblemRow& row,
                                    const std::vector<std::string>& responses,
                                    const std::stop_token& stop) const {
  Group group{.problem = row.problem, .columns = row.columns, .caller = {.stop = stop}};
  for (const std::string& response : responses)
    group.trajectories.emplace_back().response = response;
  parts_.rewards.finish(parts_.rewards.start(group), group);
  std::vector<bool> right;
  for (const Trajectory& trajectory : group.trajectories) {
    if (!trajectory.reward)
      fail(ErrorCode::input, "the reward failed: {}", first_error(trajectory));
    right.push_back(*trajectory.reward >= 0.5);
  }
  return right;
}

}  // namespace rollmark
