#include "session/session.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/spec.h"
#include "base/strings.h"
#include "environment/kinds.h"
#include "options/options.h"
#include "remote/capabilities.h"
#include "reward/reward_kinds.h"
#include "session/fingerprints.h"

namespace rollmark {
namespace {

RunConfig checked_for(Session::Purpose purpose, RunConfig config) {
  validate(config);
  config = with_env_by_default(std::move(config));
  if (purpose == Session::Purpose::score) {
    config.environment = {};
    config.agent = {};
    config.tools = {};
    config.search = {};
    config.server = {};
  }
  if (purpose == Session::Purpose::label && layout_of(config).has_row_reader)
    fail(ErrorCode::usage, "label takes no environment or agent. Remove it.");
  if (config.engine.model.empty() && (!config.server.urls.empty() || !config.search.guide.empty()))
    fail(ErrorCode::usage, "--model is missing, and --server and --guide need one.");
  return checked_for_server(std::move(config));
}

/// A set of at most one reward. Throws if that reward cannot guide.
RewardSet make_guide(const RunConfig& config, Models& models) {
  RunConfig alone = config;
  alone.rewards.assign(config.search.guide.empty() ? 0 : 1, config.search.guide);
  RewardSet guide(alone, models, "--guide");
  if (alone.rewards.empty()) return guide;
  const RewardTraits& needs = guide.needs();
  const auto reads_answer = [](const RewardSet::Part& part) {
    return part.traits.reference == Need::required ||
           reward_kind(part.kind).role == RewardRole::verifies;
  };
  if (std::ranges::any_of(guide.parts(), reads_answer))
    fail(ErrorCode::usage,
         "--guide never sees the reference, and this reward needs it. Give it as --reward.");
  if (guide.parts().empty() || needs.rivals == Need::required || needs.reads_tools ||
      guide.coverage().is_selective() || guide.parts()[0].weight != 1) {
    fail(ErrorCode::usage,
         "--guide must score one text by itself, with no weight or when=. Give prm, model, judge, "
         "confidence or head.");
  }
  return guide;
}

/// Throws if a reward needs a tool that is not there.
void check_tool_rewards(const RunConfig& config, const Toolbox& toolbox) {
  const std::vector<std::string> names = toolbox.names();
  for (const std::string& text : config.rewards) {
    const Spec spec(text);
    if (spec.kind == "tool" && names.empty())
      fail(ErrorCode::usage, "--reward tool needs a tool. Give one with --tool.");
    if (spec.kind != "tool" || spec.model.empty() || std::ranges::count(names, spec.model) > 0)
      continue;
    fail(ErrorCode::usage, "--reward tool:{}: no tool has that name. The tools are: {}.",
         spec.model, joined(names, ", "));
  }
}

}  // namespace

RunConfig with_env_by_default(RunConfig config) {
  // run.json has only the names.
  if (config.environment.own && config.environment.spec.empty()) config.environment.spec = "own";
  if (config.agent.function && config.agent.command.empty()) config.agent.command = "own";
  if (config.rewards.empty() && layout_of(config).has_row_reader) config.rewards = {"env"};
  return config;
}

RunConfig with_auto_by_default(RunConfig config) {
  if (config.rewards.empty()) config.rewards = {"auto"};
  return config;
}

Session::Session(const RunConfig& config, Purpose purpose, const ModelSource::Note& note,
                 const std::stop_token& stop)
    : config_(checked_for(purpose, config)),
      note_(note),
      layout_(layout_of(config_, purpose == Purpose::label)),
      toolbox_(config_.tools, stop, config_.environment),
      environment_(make_environment(config_, toolbox_)),
      models_(config_, stop, note),
      rewards_(with_auto_by_default(config_), models_),
      guide_(make_guide(config_, models_)),
      no_rewards_({}, models_) {
  if (purpose == Purpose::score || config_.engine.model.empty()) return;
  check_combination(strategy_of(config_, layout_.has_labels), layout_.has_ids,
                    environment_->traits());
  check_tool_rewards(config_, toolbox_);
  if (config_.agent.is_set()) agent_ = std::make_unique<agent::AgentRunner>(config_.agent);
  policy_ = find_policy(config_, layout_, models_, note, stop);
}

void Session::load() {
  if (policy_) {
    policy_->complete(config_);
    policy_->load(config_);
  }
  load_rewards();
}

std::vector<std::string> Session::logged_scores() const {
  if (config_.rewards.empty()) return {"math"};
  std::vector<std::string> names;
  for (const RewardSet::Part& part : rewards_.parts()) names.push_back(part.name);
  return names;
}

RunConfig Session::with_options(const Json& options) const {
  RunConfig config = config_from_json(options, config_);
  for (const auto& [key, value] : options.items()) {
    if (!nearest_option(key).is_per_call)
      fail(ErrorCode::usage, "{} cannot change from call to call. Give it to the Runner.", key);
  }
  validate(config);
  return checked_for_server(std::move(config));
}

std::shared_ptr<PolicyModel> Session::policy() const {
  const std::lock_guard lock(mutex_);
  if (!policy_) fail(ErrorCode::usage, "--model is missing. Give a hub name or a folder.");
  return policy_;
}

GroupMaker::Parts Session::parts_for(const RunConfig& run, const PolicyModel& policy) const {
  return {.layout = layout_,
          .policy = policy,
          .environment = *environment_,
          .strategy = strategy_of(run, layout_.has_labels),
          .tool_schemas = toolbox_.schemas(),
          .rewards = run.rewards.empty() ? no_rewards_ : rewards_,
          .guide = guide_,
          .agent = agent_.get()};
}

Manifest Session::manifest_for(const RunConfig& run) const {
  Manifest manifest{.config = run,
                    .fingerprints = {},
                    .model_folder = "",
                    .started = local_time(),
                    .command = layout_.has_labels ? "label" : "run"};
  manifest.config.function_versions = function_versions_of(run, toolbox_);
  manifest.hub_commits = hub_commits();
  manifest.processors = run.sampling.processors.size();
  // With its numbers spelled as run.json gives them back.
  if (!toolbox_.tools().empty()) manifest.tools = dump_json(Json::parse(toolbox_.schemas()));
  for (const RewardSet::Part& guide : guide_.parts())
    manifest.guide_is_probability = guide.traits.is_probability || guide.calibrator;
  return manifest;
}

std::map<std::string, std::string> Session::fingerprints_for(const Manifest& run,
                                                             const PolicyFiles& policy,
                                                             const std::stop_token& stop) const {
  std::map<std::string, std::string> prints = fingerprints_of(run, policy, stop);
  prints.merge(reward_fingerprints());
  return prints;
}

std::map<std::string, std::string> Session::reward_fingerprints() const {
  return {{"reward", models_.fingerprint()}, {"pooling", models_.pooling_fingerprint()}};
}

void Session::check_same_files(const std::map<std::string, std::string>& of_run,
                               const std::stop_token& stop) const {
  const std::lock_guard lock(hashing_);
  if (fingerprints_.empty())
    fingerprints_ = fingerprints_for(manifest_for(config_), policy()->files(), stop);
  for (const auto& [key, print] : fingerprints_) {
    if (of_run.at(key) == print) continue;
    fail(ErrorCode::model,
         "A worker's files of the {} differ from those of the run. Give every machine the same.",
         replaced(key, "_", " "));
  }
}

void Session::release_caches() const {
  const std::lock_guard lock(mutex_);
  if (policy_) policy_->release_cache();
  models_.release_caches();
}

int Session::update_weights(const WeightUpdate& update, const std::stop_token& stop) {
  policy();  // Throws if there is none.
  const std::lock_guard lock(mutex_);
  throw_if_stopped(stop);
  const bool is_in_use = policy_.use_count() > 1;
  if (is_in_use || !policy_->try_replace_weights(update))
    policy_ = policy_->with_weights(update, stop);
  return policy_version_ = policy_->version();
}

}  // namespace rollmark
