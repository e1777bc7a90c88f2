#include "strategy/kinds.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "strategy/adaptive.h"
#include "strategy/label.h"
#include "strategy/mcts.h"
#include "strategy/sample.h"
#include "strategy/search.h"
#include "strategy/vote.h"

namespace rollmark {
namespace {

void refuse_lookahead(const RunConfig& config) {
  if (config.search.lookahead != 0)
    fail(ErrorCode::usage, "--lookahead needs --strategy beam or dvts.");
}

void check_search(const RunConfig& config) {
  if (config.search.guide.empty()) {
    fail(ErrorCode::usage, "--strategy {} needs a --guide, such as prm:MODEL,format=F or head:DIR.",
         strategy_of(config).name);
  }
  if (config.n % config.search.width != 0) {
    fail(ErrorCode::usage, "--width {} does not divide --n {}. Change one.", config.search.width,
         config.n);
  }
}

void refuse_tools_beside_agent(const RunConfig& config) {
  const bool has_tools = !config.tools.specs.empty() || !config.tools.own.empty();
  if (config.agent.is_set() && (has_tools || config.environment.is_set()))
    fail(ErrorCode::usage, "--agent runs its own tools and environment. Remove --tool and --env.");
}

void check_agent(const RunConfig& config) {
  refuse_tools_beside_agent(config);
  if (config.search.strategy != Strategy::sample || !config.search.guide.empty())
    fail(ErrorCode::usage, "--agent decides what is sampled. Remove --strategy and --guide.");
  refuse_lookahead(config);
}

void check_rounds(const RunConfig& config) {
  refuse_search_options(config);
  refuse_tools_beside_agent(config);
  if (config.agent.is_set() && !config.prefill.empty())
    fail(ErrorCode::usage, "--prefill does not work with --agent. Remove one of them.");
}

void check_adaptive(const RunConfig& config) {
  check_rounds(config);
  if (most_draws(config) < config.n)
    fail(ErrorCode::usage, "--max-n {} is below --n {}. Raise it.", most_draws(config), config.n);
  if (config.n == 1 && most_draws(config) > 1)
    fail(ErrorCode::usage,
         "--strategy adaptive keeps right and wrong rollouts. Give --n 2 or more.");
}

constexpr auto strategies = std::to_array<StrategyKind>({
    {.name = "sample", .roll_out = sample_group, .adds_samples = true, .takes_prefill = true},
    {"beam", beam_search, /*needs_token_ids=*/true, /*forks=*/true, check_search},
    {"dvts", dvts_search, /*needs_token_ids=*/true, /*forks=*/true, check_search},
    {.name = "mcts",
     .roll_out = guided_mcts,
     .needs_token_ids = true,
     .forks = true,
     .check = refuse_lookahead,
     .rollouts_at_once = [](const RunConfig& config) { return config.search.width; }},
    {.name = "adaptive",
     .roll_out = adaptive_group,
     .check = check_adaptive,
     .takes_prefill = true,
     .verdicts = VerdictUse::rounds,
     .needs_verifier = true},
    {.name = "vote",
     .roll_out = vote_group,
     .check = check_rounds,
     .takes_prefill = true,
     .verdicts = VerdictUse::rounds,
     .rollouts_at_once = first_votes},
});

constexpr StrategyKind mcts_with_verifier{.name = "mcts",
                                          .roll_out = verified_mcts,
                                          .needs_token_ids = true,
                                          .forks = true,
                                          .check = refuse_lookahead,
                                          .verdicts = VerdictUse::step_values,
                                          .needs_verifier = true,
                                          .rollouts_at_once = [](const RunConfig&) { return 1; }};

// No value of `--strategy` names these, so messages name them by what does.
constexpr StrategyKind guided_sampling{.name = "--guide",
                                       .roll_out = best_of_n,
                                       .needs_token_ids = true,
                                       .check = refuse_lookahead,
                                       .adds_samples = true};
constexpr StrategyKind agent_strategy{.name = "--agent",
                                      .roll_out = sample_group,
                                      .needs_token_ids = true,
                                      .check = check_agent,
                                      .adds_samples = true};
constexpr StrategyKind label_strategy{
    .name = "label", .roll_out = label, .needs_token_ids = true, .forks = true, .replays = true};

}  // namespace

void refuse_search_options(const RunConfig& config) {
  refuse_lookahead(config);
  if (!config.search.guide.empty())
    fail(ErrorCode::usage, "--strategy {} takes no --guide. Remove it.", strategy_of(config).name);
}

std::vector<std::string_view> names_of(Strategy /*kind*/) {
  std::vector<std::string_view> names(strategies.size());
  std::ranges::transform(strategies, names.begin(), &StrategyKind::name);
  return names;
}

const StrategyKind& strategy_of(const RunConfig& config, bool labels) {
  if (labels) return label_strategy;
  const SearchOptions& search = config.search;
  const StrategyKind& named = strategies.at(static_cast<std::size_t>(search.strategy));
  if (config.agent.is_set() && named.verdicts != VerdictUse::rounds) return agent_strategy;
  if (search.strategy == Strategy::sample && !search.guide.empty()) return guided_sampling;
  if (search.strategy == Strategy::mcts && search.guide.empty()) return mcts_with_verifier;
  return named;
}

int most_draws(const RunConfig& config) {
  if (config.search.strategy != Strategy::adaptive) return config.n;
  return config.search.max_n.value_or(4 * config.n);
}

void check_combination(const StrategyKind& strategy, bool policy_has_token_ids,
                       const EnvironmentTraits& environment) {
  if (strategy.needs_token_ids && !policy_has_token_ids) {
    fail(
        ErrorCode::usage,
        "--server-kind openai is a chat API with no token ids, and cannot do {}. Use --server-kind "
        "vllm, sglang or llama.",
        strategy.name);
  }
  const std::string& obstacle =
      strategy.replays ? environment.state_keeper : environment.fork_blocker;
  if (strategy.forks && !obstacle.empty()) {
    fail(ErrorCode::usage,
         "{} goes on from the middle of a rollout, and {} may keep state that cannot be copied. "
         "Remove it. The tools calculator and python keep none.",
         strategy.name, obstacle);
  }
}

}  // namespace rollmark
