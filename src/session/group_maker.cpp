#include "session/group_maker.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/seeds.h"
#include "device/batch.h"
#include "device/device_name.h"
#include "metrics/drawn.h"
#include "options/options.h"
#include "policy/chat_policy.h"
#include "policy/token_policy.h"
#include "reward/ballot.h"
#include "rollout/conversation_state.h"
#include "rollout/messages.h"
#include "strategy/conversation.h"
#include "strategy/label.h"
#include "text/rendered_prompt.h"
#include "text/response_splitter.h"

namespace rollmark {
namespace {

Guide guide_of(const RewardSet& set, const Problem& problem) {
  const auto score = [&set](std::span<Group> groups) {
    std::vector<RewardSet::Pending> pending;
    for (Group& group : groups) {
      // A guide ranks unfinished texts, so it reads their reasoning too.
      for (Trajectory& text : group.trajectories) text.final_response = text.response;
      pending.push_back(set.start(group));
    }
    for (std::size_t i = 0; i < groups.size(); ++i) set.finish(std::move(pending[i]), groups[i]);
  };
  return {score, set.parts()[0].traits, set.parts()[0].aggregate, problem};
}

ChatOptions chat_options(const RunConfig& config, const GroupMaker::Parts& parts,
                         const std::string& now) {
  return {.template_file = config.chat_template,
          .now = now,
          .variables = config.chat_template_kwargs,
          .tools = parts.tool_schemas};
}

ChatFormat chat_format(const RunConfig& config, const GroupMaker::Parts& parts,
                       const std::string& now, const ModelSource::Note& note) {
  const PolicyFiles& files = parts.policy.files();
  ChatFormat chat(files.tokenizer.value(), chat_options(config, parts, now));
  if (chat.has_template()) return chat;
  if (config.system || (parts.layout.has_tools && !parts.layout.has_parts)) {
    fail(ErrorCode::usage,
         "{} needs a chat template, and the model has none. Give one with --chat-template.",
         config.system ? "--system" : "A rollout of several turns");
  }
  if (config.chat_template != "none")
    note("The model has no chat template, so prompts go to it as plain text.");
  return chat;
}

Problem with_system(const RunConfig& config, Problem problem) {
  if (config.system && problem.prompt_ids.empty() && problem.messages.front().role != "system") {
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
    trajectory.starts_in_reasoning = false;
    std::string text = splitter.final_response(trajectory.sequence, trajectory.response);
    // Where it is left unset, `score` must find the same in the text alone.
    if (text != trajectory.response || text != final_text(group, trajectory))
      trajectory.final_response = std::move(text);
    trajectory.starts_in_reasoning = splitter.starts_in_reasoning(trajectory.sequence);
  }
}

/// The kinds of the verifiers, by their names.
std::map<std::string, std::string> verifiers_of(const RewardSet& rewards) {
  std::map<std::string, std::string> kinds;
  for (const RewardSet::Part& part : rewards.parts()) {
    if (part.traits.is_verifier) kinds[part.name] = part.kind;
  }
  return kinds;
}

void check_rewards(const StrategyKind& strategy, const RewardSet& rewards) {
  if (strategy.needs_verifier && verifiers_of(rewards).empty()) {
    fail(ErrorCode::usage,
         "--strategy {} needs to know which rollouts are right. Give references, or a --reward "
         "with verifier=true.",
         strategy.name);
  }
  if (strategy.verdicts != VerdictUse::none && rewards.needs().rivals == Need::required) {
    fail(ErrorCode::usage,
         "--strategy {} scores rollouts as they come, and a --reward compares pairs. Remove that "
         "reward, and score the folder with it afterwards.",
         strategy.name);
  }
}

}  // namespace

std::size_t problems_in_flight(const RunConfig& config, RowLayout layout) {
  const bool has_servers = !config.server.urls.empty();
  const int batch_tokens = DeviceName(config.device).batch_tokens(config.engine.batch_tokens);
  // A rollout that waits for its environment leaves its place on the server to another.
  const int for_each_place = layout.has_tools ? 8 : 2;
  int rollouts = has_servers ? for_each_place * config.server.concurrency.value()
                             : std::max(batch_tokens / 2, 32);
  const int for_agents = 2 * agent::agents_at_once(config.agent);
  if (layout.has_parts)
    rollouts = config.agent.concurrency ? for_agents : std::min(rollouts, for_agents);
  int most = has_servers ? 4096 : 512;
  if (layout.has_tools) most = std::max(most_waiting_rollouts / config.n, 2);
  // Each server needs problems of its own.
  const int least = 2 * std::max<int>(1, static_cast<int>(config.server.urls.size()));
  const int at_once = strategy_of(config, layout.has_labels).rollouts_at_once(config);
  return std::max(std::min(divide_up(rollouts, at_once), most), least);
}

std::int64_t generated_tokens(const RolloutGroup& group) {
  if (group.has_own_cost()) return group.policy.generated;
  std::int64_t count = 0;
  for (const Trajectory& trajectory : group.trajectories) count += cost_of(trajectory).generated;
  return count;
}

GroupMaker::GroupMaker(const RunConfig& config, const Parts& parts, const std::string& now,
                       const ModelSource::Note& note)
    : parts_(parts), step_separator_(step_separator_of(config)) {
  check_rewards(parts.strategy, parts.rewards);
  for (const RewardSet::Part& guide : parts.guide.parts()) {
    if (!config.step_separator && !guide.traits.step_separator.empty())
      step_separator_ = guide.traits.step_separator;
  }
  if (!parts.layout.has_ids) return;
  chat_.emplace(chat_format(config, parts, now, note));
  end_tokens_ = chat_->end_tokens(parts.policy.files().end_tokens);
  if (parts.layout.has_labels || !config.prefill.empty()) quoting_.emplace(chat_->tokenizer());
  if (const auto size = std::ssize(prefill_ids(config)); size >= config.sampling.max_tokens) {
    fail(ErrorCode::usage, "--prefill has {} tokens, which fill the response. Raise --max-tokens.",
         size);
  }
  formats_.emplace(chat_->tokenizer(), chat_options(config, parts, now), config.tools,
                   parts.policy.files().end_tokens, note);
  if (!parts.layout.has_tools || parts.layout.has_parts) return;
  tool_format_.emplace(*chat_, config.tools, parts.policy.files().end_tokens);
  std::ranges::for_each(tool_format_->notes(), note);
}

ProblemRow GroupMaker::with_prompt_text(ProblemRow row) const {
  if (row.problem.prompt_ids.empty()) return row;
  if (!chat_) {
    fail(ErrorCode::usage,
         "A prompt is given as prompt_ids, and a chat API takes no ids. Give its text.");
  }
  const std::string text =
      chat_->tokenizer().decode(row.problem.prompt_ids, /*skip_special=*/false);
  row.problem.messages = without_rendering({{.role = "user", .content = text}});
  Json columns = *row.columns;
  const bool is_plain = row.problem.messages[0].content == text;
  columns["prompt"] = is_plain ? Json(text) : messages_to_json(row.problem.messages);
  row.columns = std::make_shared<const Json>(std::move(columns));
  return row;
}

std::vector<Token> GroupMaker::first_ids(const RunConfig& config, const ProblemRow& row) const {
  if (!chat_) return {};
  const Problem problem = with_system(config, row.problem);
  std::vector<Token> ids =
      problem.prompt_ids.empty() ? chat_->encode_prompt(problem.messages) : problem.prompt_ids;
  std::ranges::copy(prefill_ids(config), std::back_inserter(ids));
  return ids;
}

std::string GroupMaker::rendered_prompt(const RunConfig& config, const ProblemRow& row) const {
  if (!chat_) return messages_to_json(with_system(config, row.problem).messages).dump(2);
  return chat_->tokenizer().decode(first_ids(config, row), /*skip_special=*/false);
}

std::vector<Token> GroupMaker::prefill_ids(const RunConfig& config) const {
  // After a newline, so that SentencePiece puts no space in front.
  return config.prefill.empty() ? std::vector<Token>()
                                : quoting_.value().continuation("\n", config.prefill);
}

RolloutGroup GroupMaker::make(const RunConfig& config, const ProblemRow& row, RolloutGroup earlier,
                              const std::stop_token& stop) const {
  const Problem problem = with_system(config, row.problem);
  const std::unique_ptr<Policy> policy = policy_for(config, problem, stop);
  Task task = task_for(config, row, problem, *policy, stop);
  const bool grows = std::ssize(earlier.trajectories) < config.n;
  task.earlier = std::move(earlier.trajectories);
  RolloutGroup group = parts_.strategy.roll_out(task);
  if (group.is_scored) return group;
  Group made = to_score(config, row, std::move(group.trajectories), stop);
  group.trajectories = grows ? with_missing_scores(std::move(made)) : scored(std::move(made));
  add_advantages(config, group.trajectories);
  return group;
}

RolloutGroup GroupMaker::rescore(const RunConfig& config, const ProblemRow& row, RolloutGroup group,
                                 const RewardSet::IsStale& is_stale,
                                 const std::stop_token& stop) const {
  if (parts_.layout.has_labels) {
    const Problem problem = with_system(config, row.problem);
    const std::unique_ptr<Policy> policy = policy_for(config, problem, stop);
    group.marks = relabel(task_for(config, row, problem, *policy, stop), group.trajectories);
  }
  Group stored = to_score(config, row, std::move(group.trajectories), stop);
  parts_.rewards.rescore(stored, is_stale);
  group.trajectories = std::move(stored.trajectories);
  add_advantages(config, group.trajectories);
  return group;
}

Trajectory GroupMaker::finish_episode(const RunConfig& config, const ProblemRow& row,
                                      Trajectory episode, bool scores,
                                      const std::stop_token& stop) const {
  const Group group = to_score(config, row, {std::move(episode)}, stop);
  return scores ? scored(group).front() : group.trajectories.front();
}

agent::Model GroupMaker::model_for_agents(const RunConfig& config) const {
  if (!formats_) {
    fail(ErrorCode::usage,
         "--server-kind openai is a chat API with no token ids. Use vllm, sglang or llama.");
  }
  return {.engine = parts_.policy.engine(),
          .formats = *formats_,
          .name = config.engine.model,
          .sampling = config.sampling,
          .max_context = config.max_context.value(),
          .is_embedded = config.server.urls.empty(),
          .system = config.system,
          .on_sampled = [count = sampled_](std::int64_t more) { *count += more; }};
}

Group GroupMaker::to_score(const RunConfig& config, const ProblemRow& row,
                           std::vector<Trajectory> trajectories,
                           const std::stop_token& stop) const {
  // Rewards see the row as `score` would read it, without the policy's system message.
  Group group{.problem = row.problem,
              .columns = row.columns,
              .trajectories = std::move(trajectories),
              .caller = {.stop = stop},
              .reference = reference_among(*row.columns)};
  add_final_responses({parts_.policy.files().tokenizer, config.sampling}, group);
  return group;
}

std::vector<Trajectory> GroupMaker::scored(Group group) const {
  parts_.rewards.finish(parts_.rewards.start(group), group);
  return std::move(group.trajectories);
}

/// A stored rollout keeps its scores, unless they depend on its rivals.
std::vector<Trajectory> GroupMaker::with_missing_scores(Group group) const {
  if (parts_.rewards.needs().rivals == Need::required || parts_.layout.has_steps())
    return scored(std::move(group));
  std::vector<Trajectory> all = std::exchange(group.trajectories, {});
  std::vector<Trajectory*> places;
  for (Trajectory& trajectory : all) {
    if (trajectory.reward) continue;
    places.push_back(&trajectory);
    group.trajectories.push_back(std::move(trajectory));
  }
  std::vector<Trajectory> fresh = scored(std::move(group));
  for (std::size_t i = 0; i < places.size(); ++i) *places[i] = std::move(fresh[i]);
  return all;
}

std::unique_ptr<Policy> GroupMaker::policy_for(const RunConfig& config, const Problem& problem,
                                               const std::stop_token& stop) const {
  const std::uint64_t group = group_key(config, problem);
  if (!chat_) {
    return std::make_unique<ChatPolicy>(ChatPolicy::Setup{parts_.policy.chat_api(), config.sampling,
                                                          group, stop, parts_.tool_schemas});
  }
  TokenPolicy::Setup setup{.engine = parts_.policy.engine(),
                           .chat = *chat_,
                           .sampling = config.sampling,
                           .seed = problem_seed(config.seed, problem.id),
                           .max_context = config.max_context.value(),
                           .stop = stop,
                           .group = group,
                           .end_tokens = end_tokens_,
                           .tool_format = tool_format_ ? &*tool_format_ : nullptr,
                           .prefill = prefill_ids(config),
                           .on_token = [count = sampled_](Token) { ++*count; }};
  setup.sampling.best_logprobs =
      parts_.rewards.needs().reads_tokens || parts_.guide.needs().reads_tokens;
  return std::make_unique<TokenPolicy>(std::move(setup));
}

Task GroupMaker::task_for(const RunConfig& config, const ProblemRow& row, const Problem& problem,
                          const Policy& policy, const std::stop_token& stop) const {
  const auto grade = [&, this](std::vector<Trajectory> solutions) {
    std::vector<bool> right;
    for (const Trajectory& solution : scored(to_score(config, row, std::move(solutions), stop))) {
      if (!solution.reward) fail(ErrorCode::input, "the reward failed: {}", first_error(solution));
      right.push_back(solution.correct().value_or(*solution.reward >= 0.5));
    }
    return right;
  };
  Task task{.config = config,
            .policy = policy,
            .environment = parts_.environment,
            .problem = problem,
            .columns = *row.columns,
            .stop = stop,
            .step_separator = step_separator_,
            .grade = grade,
            .solution = row.solution,
            .quoting = quoting_ ? &*quoting_ : nullptr};
  task.score = [&, this](std::vector<Trajectory> some) {
    return scored(to_score(config, row, std::move(some), stop));
  };
  task.vote_of = [verifiers = verifiers_of(parts_.rewards)](const Trajectory& one) {
    return vote_of(one, verifiers);
  };
  if (parts_.layout.has_row_reader) {
    task.final_text = [splitter = ResponseSplitter(parts_.policy.files().tokenizer,
                                                   config.sampling)](const Trajectory& one) {
      return splitter.final_response(one.sequence, one.response);
    };
  }
  if (parts_.agent != nullptr) {
    task.play_agent = [&, this](int sample, const std::stop_token& abandon,
                                const std::stop_token& keep_until) {
      const std::uint64_t stream = child_seed(problem_seed(config.seed, problem.id), sample);
      agent::Model model = model_for_agents(config);
      model.keep_until = keep_until;
      Trajectory played = parts_.agent->play(dump_json(*row.columns), model, stream, abandon);
      played.sample = sample;
      return played;
    };
  }
  if (parts_.layout.has_guide) task.guide.emplace(guide_of(parts_.guide, row.problem));
  return task;
}

}  // namespace rollmark
