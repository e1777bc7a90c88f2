#include "commands/scoring_plan.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/spec.h"
#include "io/data_files.h"
#include "io/given_rollout.h"
#include "io/scored_row.h"
#include "io/tool_columns.h"
#include "options/options.h"
#include "session/fingerprints.h"

namespace rollmark {
namespace {

/// The options that say how scores become rewards, advantages and figures.
constexpr std::array inherited_options{"advantage", "advantage_epsilon", "aggregate",
                                       "step_separator", "source_field"};

void refuse_other_verdicts(const Manifest& run, const RunConfig& now) {
  if (!run.layout().has_step_values ||
      RewardSet::verifier_specs(run.config) == RewardSet::verifier_specs(now))
    return;
  fail(ErrorCode::usage,
       "The run's labels and step advantages come from its verifier, so that cannot change. Search "
       "again with the new one, or leave out --out to print its scores.");
}

}  // namespace

std::optional<Manifest> source_run(const DataOptions& data) {
  const bool names_columns = !data.id_field.empty() || !data.prompt_field.empty() ||
                             !data.response_field.empty() || !data.reference_field.empty();
  std::error_code ignored;
  if (data.paths.size() != 1 || names_columns || !exists(run_json_of(data), ignored))
    return std::nullopt;
  Manifest run = read_manifest(data.paths[0]);
  // Its labels go by the reward that it had.
  if (run.command == "label") return std::nullopt;
  return run;
}

bool is_whole_run(const DataOptions& data) {
  return !data.limit && data.shard.count == 1 && source_run(data);
}

RunConfig with_options_of_source(RunConfig config) {
  const std::optional<Manifest> run = source_run(config.data);
  for (const char* key : inherited_options) {
    const Option& option = nearest_option(key);
    const bool is_set =
        config.given_options.contains(key) || option.get(config) != option.get(RunConfig());
    if (run && !is_set) option.set(config, option.get(run->config));
  }
  return config;
}

ScoringPlan::ScoringPlan(const RunConfig& config, const Session& session,
                         const std::stop_token& stop)
    : config_(config),
      rewards_(session.rewards()),
      coverage_(rewards_.coverage()),
      responses_(config.data, std::bind_front(&ScoringPlan::inspect, this), stop) {
  refuse_missing_columns();
  coverage_.refuse_gaps();
  if (responses_.largest_group() < 2) refuse_pairs(rewards_);
  rewards_.prepare(coverage_, stop);

  const std::optional<Manifest> run = source_run(config.data);
  manifest_ = run && is_whole_run(config.data) ? manifest_of_run(*run) : manifest_of_rows();
  if (run) keep_verifiers(*run);
  manifest_.config.out = config.out;
  manifest_.scored_from = responses_.fingerprint();
  for (const auto& [key, version] : function_versions_of(session.config(), session.toolbox()))
    manifest_.config.function_versions[key] = version;
  for (const auto& [key, print] : session.reward_fingerprints())
    manifest_.fingerprints[key] = print;
  for (const auto& [name, commit] : session.hub_commits()) manifest_.hub_commits[name] = commit;
}

void ScoringPlan::inspect(const Json& row, const std::string& place) {
  const DataOptions& data = config_.data;
  if (!first_row_) {
    first_row_ = std::make_shared<const Json>(row);
    first_place_ = place;
  }
  const auto reference = find_column(row, Meaning::reference, data.reference_field);
  coverage_.add(row, reference ? reference->value : nullptr, place);
  if (reference) meanings_.insert(Meaning::reference);
  if (response_in(row, data)) meanings_.insert(Meaning::response);
  if (has_column(row, Meaning::prompt, data.prompt_field)) meanings_.insert(Meaning::prompt);
  if (has_column(row, Meaning::id, data.id_field)) meanings_.insert(Meaning::id);

  const bool is_rollout = keeps_its_form(row, data);
  const bool has_parts = is_rollout && row.contains("last_part") && row.contains(tool_use_field);
  layout_.has_ids &= is_rollout && row["response_ids"].is_array();
  layout_.has_tools &= is_rollout && row.contains(tool_use_field) && stored_tool_use(row);
  layout_.has_parts &= has_parts;
  has_any_parts_ |= has_parts;
  if (has_any_parts_ && !layout_.has_parts)
    fail(ErrorCode::input, "one folder cannot hold an agent's rows and others. Score them apart.");
}

void ScoringPlan::refuse_missing_columns() const {
  const DataOptions& data = config_.data;
  const RewardTraits& needs = rewards_.needs();
  const auto require = [&](Meaning meaning, const std::string& chosen, bool is_needed) {
    if (meanings_.contains(meaning) || (!is_needed && chosen.empty())) return;
    at_place(first_place_, [&] { fail_for_missing(*first_row_, meaning, chosen); });
  };
  require(Meaning::response, data.response_field, true);
  require(Meaning::id, data.id_field, false);
  require(Meaning::prompt, data.prompt_field, needs.prompt == Need::required);
  require(
      Meaning::reference, data.reference_field,
      needs.reference == Need::required || (config_.rewards.empty() && !coverage_.covers_any()));
}

Manifest ScoringPlan::manifest_of_rows() const {
  Manifest manifest{.config = with_auto_by_default(config_),
                    .fingerprints = {{"data", responses_.fingerprint()},
                                     {"data_of_all_shards", responses_.fingerprint()},
                                     {"model", ""},
                                     {"tokenizer", ""},
                                     {"chat_template", ""}},
                    .model_folder = "",
                    .started = local_time(),
                    .command = "score",
                    .given_layout = layout_};
  manifest.config.n = responses_.largest_group();
  // Only what run.json will give back.
  manifest.config = config_from_json(config_to_json(manifest.config, manifest.command));
  return manifest;
}

Manifest ScoringPlan::manifest_of_run(Manifest run) const {
  if (run.layout().has_guide && config_.advantage != run.config.advantage) {
    fail(
        ErrorCode::usage,
        "--advantage cannot change for a run with a guide, whose step advantages stay. Remove it.");
  }
  for (const char* key : inherited_options)
    nearest_option(key).set(run.config, nearest_option(key).get(config_));
  run.config.rewards = config_.rewards;
  if (config_.rewards.empty())
    run.config.rewards = {coverage_.uses_only_first_part() ? "math" : "auto"};
  run.scored_under = reward_version;
  return run;
}

void ScoringPlan::keep_verifiers(const Manifest& run) {
  const std::map<std::string, std::string> verifiers = RewardSet::verifiers(run.config);
  const auto replaces_verifier = [&verifiers](const RewardSet::Part& part) {
    return part.traits.is_verifier || verifiers.contains(part.name);
  };
  if (verifiers.empty()) return;
  if (std::ranges::any_of(rewards_.parts(), replaces_verifier))
    return refuse_other_verdicts(run, manifest_.config);
  kept_verifiers_ = verifiers;
  for (const std::string& spec : RewardSet::verifier_specs(run.config))
    manifest_.config.rewards.push_back(Spec(spec).without({"weight"}) + ",weight=0");
  manifest_.config.function_versions = run.config.function_versions;
  manifest_.scored_under = run.scored_under;
}

}  // namespace rollmark
