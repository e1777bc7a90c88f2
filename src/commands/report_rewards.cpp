#include "commands/report_rewards.h"

#include <limits>
#include <nlohmann/json.hpp>

#include "base/seeds.h"
#include "base/spec.h"
#include "report/short_names.h"
#include "reward/reward_kinds.h"
#include "reward/reward_set.h"
#include "rollout/names.h"

namespace rollmark {
namespace {

/// One for each score: `auto` becomes its verifiers.
std::vector<Spec> specs_of_scores(const RunConfig& config) {
  std::vector<Spec> specs;
  for (const std::string& text : config.rewards) {
    const Spec spec(text);
    for (const std::string& kind : kinds_in(spec, config.rewards))
      specs.emplace_back(spec).kind = kind;
  }
  return specs;
}

std::string name_of_score(Spec spec) { return take_score_name(spec); }

double weight_of_score(Spec spec) {
  constexpr double largest = std::numeric_limits<double>::max();
  return spec.take_number("weight", 1, -largest, largest);
}

/// All that shapes a score, without its name, its weight and the `ignored` settings.
std::string recipe_of_score(const Spec& spec, const RunConfig& config,
                            std::vector<std::string_view> ignored) {
  ignored.insert(ignored.end(), {"name", "weight", "verifier"});
  std::ranges::copy(reward_kind(spec.kind).free_settings, std::back_inserter(ignored));
  std::string recipe = spec.without(ignored);
  if (spec.kind == "env") recipe += config.environment.spec + config.agent.command;
  if (spec.kind == "prm" || spec.kind == "head") recipe += name_of(config.aggregate);
  // The policy is the judge here.
  if (spec.kind == "confidence") recipe += config.engine.model;
  const auto code = config.function_versions.find(spec.kind == "env" ? spec.kind : spec.model);
  return code == config.function_versions.end() ? recipe : recipe + code->second;
}

std::string signature_of(const std::multiset<std::string>& recipes, const Manifest& manifest) {
  std::uint64_t hash = manifest.scored_under;
  for (const std::string& recipe : recipes) hash = problem_seed(hash, recipe);
  return std::to_string(hash);
}

}  // namespace

Json shown_rewards(const RunConfig& config) {
  const auto verifiers = RewardSet::verifiers(config);
  Json rewards = Json::array();
  for (const Spec& spec : specs_of_scores(config)) {
    const std::string name = name_of_score(spec);
    const bool is_address = spec.model.find("//") != std::string::npos && spec.model[0] != '/';
    rewards.push_back({{"name", name},
                       {"kind", spec.kind},
                       {"model", is_address ? "" : model_name(spec.model)},
                       {"weight", weight_of_score(spec)},
                       {"verifier", verifiers.contains(name)}});
  }
  return rewards;
}

std::string reward_signature(const Manifest& manifest) {
  std::multiset<std::string> recipes;
  for (const Spec& spec : specs_of_scores(manifest.config)) {
    const double weight = weight_of_score(spec);
    if (weight == 0) continue;
    recipes.insert(fmt::format("{} {}", weight, recipe_of_score(spec, manifest.config, {})));
  }
  return signature_of(recipes, manifest);
}

std::string verifier_signature(const Manifest& manifest) {
  const auto verifiers = RewardSet::verifiers(manifest.config);
  std::multiset<std::string> recipes;
  for (const Spec& spec : specs_of_scores(manifest.config)) {
    if (verifiers.contains(name_of_score(spec)))
      recipes.insert(recipe_of_score(spec, manifest.config, {"calibration"}));
  }
  return signature_of(recipes, manifest);
}

}  // namespace rollmark
