#include "session/fingerprints.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <ctime>
#include <nlohmann/json.hpp>

#include "loading/model_files.h"

namespace rollmark {

std::string local_time() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  localtime_r(&now, &parts);
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}", parts);
}

std::map<std::string, std::string> fingerprints_of(const Manifest& manifest,
                                                   const PolicyFiles& model,
                                                   const std::stop_token& stop) {
  const RunConfig& config = manifest.config;
  // A chat API has no files here, so its model is known by name alone.
  const bool has_files = !model.folder.empty();
  const std::string_view no_template = config.chat_template == "none" ? "none" : "";
  return {{"model", has_files ? model.model_files->fingerprint(stop) + model.update_mark
                              : config.engine.model},
          {"tokenizer", model.tokenizer_fingerprint},
          {"chat_template", fingerprint_of({config.chat_template}, stop, no_template)}};
}

std::map<std::string, std::string> function_versions_of(const RunConfig& config,
                                                        const Toolbox& toolbox) {
  std::vector<std::string> keys;
  keys.reserve(config.reward_functions.size());
  for (const auto& [name, function] : config.reward_functions) keys.push_back(name);
  for (const OfferedTool& offered : toolbox.tools()) {
    const auto is_it = [&offered](const auto& tool) { return tool.get() == offered.tool(); };
    if (std::ranges::any_of(config.tools.own, is_it)) keys.push_back("tool." + offered.name());
  }
  for (std::size_t number = 0; number < config.sampling.processors.size(); ++number)
    keys.push_back(fmt::format("processor.{}", number));
  if (config.environment.own) keys.emplace_back("env");
  if (config.agent.function) keys.emplace_back("agent");
  std::map<std::string, std::string> versions = config.function_versions;
  for (const std::string& key : keys) {
    if (versions.contains(key)) continue;
    static const std::string program = fingerprint_of({"/proc/self/exe"}, {});
    versions[key] = program;
  }
  return versions;
}

}  // namespace rollmark
