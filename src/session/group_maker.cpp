#include "session/group_maker.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/seeds.h"
#include "base/spec.h"
#include "base/strings.h"
#include "device/batch.h"
#include "device/device_name.h"
#include "io/tool_columns.h"
#include "metrics/advantages.h"
#include "options/options.h"
#include "strategy/sample.h"
#include "strategy/step_rewards.h"
#include "text/response_splitter.h"

namespace rollmark {
namespace {

Guide guide_of(const RewardSet& set) {
  const auto score = [&set](std::span<Group> groups) {
    std::vector<RewardSet::Pending> pending;
    for (Group& group : groups) {
      // A guide ranks unfinished texts, so it reads their reasoning too.
      for (Trajectory& text : group.trajectories) text.final_response = text.response;
      pending.push_back(set.start(group));
    }
    for (std::size_t i = 0; i < groups.size(); ++i) set.finish(std::move(pending[i]), groups[i]);
  };
  return {.score = score, .traits = set.parts()[0].traits, .aggregate = set.parts()[0].aggregate};
}

ChatFormat chat_format(const RunConfig& config, const GroupMaker::Parts& parts,
                       const std::string& now, const RunObserver& observer) {
  const PolicyFiles& files = parts.policy.files();
  ChatFormat chat(files.tokenizer.value(), {.template_file = config.chat_template,
                                            .now = now,
                                            .variables = config.chat_template_kwargs,
                                            .tools = parts.toolbox.schemas()});
  if (chat.has_template()) return chat;
  if (config.system || !parts.toolbox.tools().empty()) {
    fail(ErrorCode::usage,
         "{} needs a chat template, and the model has none. Give one with --chat-template.",
         config.system ? "--system" : "--tool");
  }
  if (config.chat_template != "none")
    observer.on_note("The model has no chat template, so prompts go to it as plain text.");
  return chat;
}

Problem with_system(const RunConfig& config, Problem problem) {
  if (config.system && problem.messages.front().role != "system") {
    problem.messages.insert(problem.messages.begin(),
                            {.role = "system", .content = *config.system});
  }
  return problem;
}

/// With the question, since the clients of `serve` may all number their problems from 0.
std::uint64_t group_key(const RunConfig& config, const Problem& problem) {
  return problem_seed(problem_seed(config.seed, problem.id), problem.messages.back().content);
}

void add_final_responses(const ResponseSplitter& splitter, Group& group) {
  for (Trajectory& trajectory : group.trajectories) {
    trajectory.final_response.reset();
    std::string text = splitter.final_response(trajectory.sequence, trajectory.response);
    // Where it is left unset, `score` must find the same in the text alone.
    if (text != trajectory.response || text != final_text(group, trajectory))
      trajectory.final_response = std::move(text);
  }
}

void add_advantages(const RunConfig& config, std::vector<Trajectory>& group) {
  std::vector<std::optional<double>> rewards(group.size());
  std::ranges::transform(group, rewards.begin(), &Trajectory::reward);
  const auto values = advantages(rewards, config.advantage, config.advantage_epsilon);
  for (std::size_t i = 0; i < group.size(); ++i) group[i].advantage = values[i];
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

void check_tool_rewards(const RunConfig& config, const RewardSet& rewards, const Toolbox& toolbox) {
  const std::vector<std::string> names = toolbox.names();
  if (rewards.needs().reads_tools && names.empty())
    fail(ErrorCode::usage, "--reward tool needs a tool. Give one with --tool.");
  for (const std::string& text : config.rewards) {
    const Spec spec(text);
    if (spec.kind != "tool" || spec.model.empty() || std::ranges::count(names, spec.model) > 0)
      continue;
    fail(ErrorCode::usage, "--reward tool:{}: no tool has that name. The tools are: {}.",
         spec.model, joined(names, ", "));
  }
}

std::size_t problems_in_flight(const RunConfig& config, RunKind kind) {
  const bool has_servers = !config.server.urls.empty();
  const int batch_tokens = DeviceName(config.device).batch_tokens(config.engine.batch_tokens);
  const int rollouts =
      has_servers ? 2 * config.server.concurrency.value() : std::max(batch_tokens / 2, 32);
  int most = has_servers ? 4096 : 512;
  if (kind == RunKind::tools) most = std::max(most_tool_rollouts / config.n, 2);
  // Each server needs problems of its own.
  const int least = 2 * std::max<int>(1, static_cast<int>(config.server.urls.size()));
  return std::max(std::min(divide_up(rollouts, config.n), most), least);
}

std::int64_t generated_tokens(const RolloutGroup& group) {
  if (!group.marks.empty()) return group.policy.generated;
  std::int64_t count = 0;
  for (const Trajectory& trajectory : group.trajectories) {
    if (trajectory.state == RolloutState::failed) continue;
    count += std::ranges::count(trajectory.sequence.loss_mask(), 1);
    count += trajectory.text_only.value_or(Usage()).completion_tokens;
  }
  return count;
}

GroupMaker::GroupMaker(const RunConfig& config, const Parts& parts, const std::string& now,
                       const RunObserver& observer)
    : parts_(parts), rules_{step_separator_of(config), config.search.step_tokens} {
  if (parts.kind == RunKind::text) return;
  chat_.emplace(chat_format(config, parts, now, observer));
  end_tokens_ = chat_->end_tokens(parts.policy.files().end_tokens);
  if (parts.kind == RunKind::guided) guide_ = guide_of(parts.guide);
  if (guide_ && !config.step_separator && !guide_->traits.step_separator.empty())
    rules_.separator = guide_->traits.step_separator;
  if (parts.kind == RunKind::labels) quoting_.emplace(chat_->tokenizer());
  if (parts.kind != RunKind::tools) return;
  tool_format_.emplace(*chat_, config.tools, parts.policy.files().end_tokens);
  std::ranges::for_each(tool_format_->notes(), observer.on_note);
}

RolloutGroup GroupMaker::make(const RunConfig& config, const ProblemRow& row, RolloutGroup earlier,
                              const std::stop_token& stop) const {
  RolloutGroup group = roll_out(config, row, std::move(earlier), stop);
  group.trajectories = scored(to_score(config, row, std::move(group.trajectories), stop));
  add_advantages(config, group.trajectories);
  return group;
}

RolloutGroup GroupMaker::rescore(const RunConfig& config, const ProblemRow& row, RolloutGroup group,
                                 const RewardSet::IsStale& is_stale,
                                 const std::stop_token& stop) const {
  if (quoting_) {
    const Problem problem = with_system(config, row.problem);
    group.marks = relabel(policy_for(config, problem, stop), label_setup(config, row, stop),
                          problem, group.trajectories);
  }
  Group stored = to_score(config, row, std::move(group.trajectories), stop);
  parts_.rewards.rescore(stored, is_stale);
  group.trajectories = std::move(stored.trajectories);
  add_advantages(config, group.trajectories);
  return group;
}

Group GroupMaker::to_score(const RunConfig& config, const ProblemRow& row,
                           std::vector<Trajectory> trajectories,
                           const std::stop_token& stop) const {
  // Rewards see the row as `score` would read it, without the policy's system message.
  Group group{.problem = row.problem,
              .columns = row.columns,
              .trajectories = std::move(trajectories),
              .caller = {.stop = stop}};
  add_final_responses({parts_.policy.files().tokenizer, config.sampling}, group);
  return group;
}

std::vector<Trajectory> GroupMaker::scored(Group group) const {
  parts_.rewards.finish(parts_.rewards.start(group), group);
  return std::move(group.trajectories);
}

RolloutGroup GroupMaker::roll_out(const RunConfig& config, const ProblemRow& row,
                                  RolloutGroup earlier, const std::stop_token& stop) const {
  const Problem problem = with_system(config, row.problem);
  if (guide_) {
    RolloutGroup group = search(policy_for(config, problem, stop),
                                {*guide_, config.search, rules_, config.n}, problem, row.problem);
    place_step_rewards(group, config.advantage, config.advantage_epsilon);
    return group;
  }
  if (quoting_) {
    return label(policy_for(config, problem, stop), label_setup(config, row, stop), problem,
                 row.solution);
  }
  std::vector<Trajectory>& group = earlier.trajectories;
  std::vector<int> missing;
  for (int number = 0; number < config.n; ++number) {
    if (group.empty() || group[number].state == RolloutState::failed) missing.push_back(number);
  }
  group.resize(config.n);
  std::vector<Trajectory> made = sample_some(config, row, missing, stop);
  for (std::size_t i = 0; i < made.size(); ++i) group[missing[i]] = std::move(made[i]);
  return earlier;
}

Policy GroupMaker::policy_for(const RunConfig& config, const Problem& problem,
                              const std::stop_token& stop) const {
  Policy policy{.engine = parts_.policy.engine(),
                .chat = *chat_,
                .sampling = config.sampling,
                .seed = config.seed,
                .max_context = config.max_context.value(),
                .stop = stop,
                .group = group_key(config, problem),
                .end_tokens = end_tokens_};
  policy.sampling.best_logprobs =
      parts_.rewards.needs().reads_tokens || parts_.guide.needs().reads_tokens;
  return policy;
}

std::vector<Trajectory> GroupMaker::sample_some(const RunConfig& config, const ProblemRow& row,
                                                std::span<const int> numbers,
                                                const std::stop_token& stop) const {
  const Problem problem = with_system(config, row.problem);
  if (parts_.kind == RunKind::text) {
    const TextPolicy policy{parts_.policy.chat_api(), config.sampling, group_key(config, problem),
                            stop};
    return sample_texts(policy, problem, numbers);
  }
  const Policy policy = policy_for(config, problem, stop);
  if (!tool_format_) return sample(policy, problem, numbers);
  const ToolSetup tools{parts_.toolbox, *tool_format_, config.tools.max_turns};
  return sample_with_tools(policy, tools, problem, tools_kwargs_of(*row.columns), numbers);
}

LabelSetup GroupMaker::label_setup(const RunConfig& config, const ProblemRow& row,
                                   const std::stop_token& stop) const {
  const auto grade = [&, this](std::vector<Trajectory> solutions) {
    std::vector<bool> right;
    for (const Trajectory& solution : scored(to_score(config, row, std::move(solutions), stop))) {
      if (!solution.reward) fail(ErrorCode::input, "the reward failed: {}", first_error(solution));
      right.push_back(solution.correct().value_or(*solution.reward >= 0.5));
    }
    return right;
  };
  return {grade, quoting_.value(), config.label, rules_, config.n};
}

}  // namespace rollmark
