#include "run_folder/manifest.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/spec.h"
#include "base/strings.h"
#include "options/options.h"
#include "rollmark/runner.h"
#include "strategy/kinds.h"

namespace rollmark {
namespace {

namespace fs = std::filesystem;

Manifest manifest_from_json(const Json& stored) {
  refuse_newer_format(stored, run_format_version);
  std::optional<std::size_t> processors;
  if (stored.contains("processors")) processors = stored["processors"].get<std::size_t>();
  RunConfig config = config_from_json(stored.at("config"));
  config.function_versions = stored.value("functions", config.function_versions);
  std::optional<int> earlier_n;
  if (stored.contains("earlier_n")) earlier_n = stored["earlier_n"].get<int>();
  const RowLayout given{.has_ids = stored.value("token_exact", true),
                        .has_tools = stored.value("has_tool_use", false),
                        .has_parts = stored.value("has_parts", false),
                        .is_given = true};
  return {.config = std::move(config),
          .fingerprints = stored.at("fingerprints"),
          .model_folder = stored.at("model_folder"),
          .started = stored.at("started"),
          .tools = stored.contains("tools") ? dump_json(stored["tools"]) : "",
          .command = stored.value("command", "run"),
          .guide_is_probability = stored.value("guide_is_probability", false),
          .processors = processors,
          .tokenizer_folder = stored.value("tokenizer_folder", ""),
          .scored_under = reward_version_of(stored),
          .served_from = stored.value("served_from", ""),
          .earlier_n = earlier_n,
          .input_names = stored.value("input_names", InputNames()),
          .scored_from = stored.value("scored_from", ""),
          .given_layout = given,
          .hub_commits = stored.value("hub_commits", std::map<std::string, std::string>())};
}

bool is_read_by_both(const Option& option, const Manifest& earlier, const Manifest& now) {
  return !option.strategy || (earlier.config.search.strategy == option.strategy &&
                              now.config.search.strategy == option.strategy);
}

std::vector<std::string> changes(const Manifest& earlier, const Manifest& now,
                                 Option::OnResume kind) {
  std::vector<std::string> found;
  for (const Option& option : run_options()) {
    if (option.on_resume != kind || !is_read_by_both(option, earlier, now)) continue;
    const Json before = option.shaping_value(earlier.config);
    const Json after = option.shaping_value(now.config);
    if (kind == Option::OnResume::fixed && dump_json(before) != dump_json(after)) {
      found.push_back(fmt::format("{} was {} and is now {}", option.flag(),
                                  excerpt(dump_json(before), 300), excerpt(dump_json(after), 300)));
    }
    if (kind == Option::OnResume::by_content) {
      const auto print = earlier.fingerprints.find(option.key);
      if (print != earlier.fingerprints.end() && print->second == now.fingerprints.at(option.key))
        continue;
      found.push_back(fmt::format("the {} ({}) has other content", replaced(option.key, "_", " "),
                                  option.flag()));
      if (option.key == "model") found.back() += " than it had in " + earlier.model_folder;
    }
  }
  if (kind == Option::OnResume::by_content && earlier.tools != now.tools)
    found.emplace_back("a tool has another schema than the one in run.json");
  const auto print = earlier.fingerprints.find("reward");
  const bool has_same_rewards =
      print != earlier.fingerprints.end() && print->second == now.fingerprints.at("reward");
  if (kind == Option::OnResume::by_content && found.empty() && !has_same_rewards) {
    found.emplace_back(
        "a model or file of the --guide or of a --reward has other content, or another --dtype");
  }
  // A folder of release 0.1 lacks this fingerprint, and is scored again.
  const bool knows_pooling =
      earlier.fingerprints.contains("pooling") && now.fingerprints.contains("pooling");
  if (kind == Option::OnResume::by_content && found.empty() && knows_pooling &&
      earlier.fingerprints.at("pooling") != now.fingerprints.at("pooling")) {
    found.emplace_back("an encoder has another 1_Pooling/config.json");
  }
  return found;
}

/// Whether a function is a reward, and shapes no sampling.
bool only_scores(const std::string& key, const RunConfig& config) {
  const auto names_it = [&key](const std::string& text) { return Spec(text).model == key; };
  return strategy_of(config).verdicts == VerdictUse::none && !names_it(config.search.guide) &&
         std::ranges::any_of(config.rewards, names_it);
}

}  // namespace

RowLayout Manifest::layout() const {
  if (command == "score") return given_layout;
  RowLayout layout = layout_of(config, command == "label");
  // A stored config does not have the caller's own tools.
  layout.has_tools = !tools.empty() || layout.has_row_reader;
  return layout;
}

std::set<std::string> changed_functions(const Manifest& earlier, const Manifest& now) {
  std::set<std::string> keys;
  const auto& known = earlier.config.function_versions;
  for (const auto& [key, version] : now.config.function_versions) {
    if (!known.contains(key) || known.at(key) != version) keys.insert(key);
  }
  return keys;
}

std::string differences(const Manifest& earlier, const Manifest& now) {
  if (earlier.command != now.command) return fmt::format("rollmark {} made it", earlier.command);
  // Options first: another --limit also gives other data, but it is the cause to name.
  std::vector<std::string> found = changes(earlier, now, Option::OnResume::fixed);
  if (earlier.processors && now.processors && earlier.processors != now.processors) {
    found.push_back(fmt::format("the logits processors were {} and are now {}", *earlier.processors,
                                *now.processors));
  }
  if (!earlier.served_from.empty() && !now.served_from.empty() &&
      earlier.served_from != now.served_from) {
    found.push_back(fmt::format(
        "the server had loaded {}, and now has {} (if those are the same weights, delete "
        "\"served_from\" in run.json)",
        excerpt(earlier.served_from, 300), excerpt(now.served_from, 300)));
  }
  for (const std::string& key : changed_functions(earlier, now)) {
    const bool is_known = earlier.config.function_versions.contains(key);
    if (is_known && !only_scores(key, now.config))
      found.push_back(
          fmt::format("the function {} has other code or constants, or another Python runs it (if "
                      "it acts the same, delete its line under \"functions\" in run.json)",
                      key));
  }
  if (found.empty()) found = changes(earlier, now, Option::OnResume::by_content);
  return joined(found, "; ");
}

Manifest read_manifest(const fs::path& folder) {
  const fs::path file = folder / "run.json";
  if (!fs::is_regular_file(file)) {
    fail(ErrorCode::input, "{}: it has no run.json. Give the --out folder of a run.",
         folder.string());
  }
  const Json stored = read_json_object(file);
  try {
    return at_place(file.string(), [&] { return manifest_from_json(stored); });
  } catch (const Json::exception& error) {
    fail(ErrorCode::input, "{}: it is damaged ({})", file.string(), error.what());
  }
}

Json manifest_to_json(const Manifest& manifest) {
  Json stored = {{"format_version", run_format_version},
                 {"rollmark_version", version()},
                 {"command", manifest.command},
                 {"started", manifest.started},
                 {"model_folder", manifest.model_folder},
                 {"config", config_to_json(manifest.config, manifest.command)},
                 {"fingerprints", manifest.fingerprints}};
  stored["reward_version"] = manifest.scored_under;
  if (!manifest.config.function_versions.empty())
    stored["functions"] = manifest.config.function_versions;
  if (!manifest.tools.empty()) stored["tools"] = Json::parse(manifest.tools);
  if (!manifest.tokenizer_folder.empty()) stored["tokenizer_folder"] = manifest.tokenizer_folder;
  if (!manifest.hub_commits.empty()) stored["hub_commits"] = manifest.hub_commits;
  if (!manifest.served_from.empty()) stored["served_from"] = manifest.served_from;
  if (manifest.processors) stored["processors"] = *manifest.processors;
  if (manifest.earlier_n) stored["earlier_n"] = *manifest.earlier_n;
  if (!manifest.input_names.empty()) stored["input_names"] = manifest.input_names;
  if (!manifest.scored_from.empty()) stored["scored_from"] = manifest.scored_from;
  if (manifest.layout().is_given) {
    stored["has_tool_use"] = manifest.layout().has_tools;
    stored["has_parts"] = manifest.layout().has_parts;
  }
  if (!manifest.layout().has_ids) stored["token_exact"] = false;
  if (manifest.layout().has_guide) stored["guide_is_probability"] = manifest.guide_is_probability;
  return stored;
}

}  // namespace rollmark
