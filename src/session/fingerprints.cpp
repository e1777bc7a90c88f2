#include "session/fingerprints.h"

#include <fmt/chrono.h>

#include <ctime>
#include <nlohmann/json.hpp>

#include "loading/model_files.h"
#include "text/tokenizer_config.h"

namespace rollmark {

namespace fs = std::filesystem;

std::string local_time() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  localtime_r(&now, &parts);
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}", parts);
}

std::string tokenizer_fingerprint(const Manifest& manifest, const fs::path& folder,
                                  const std::stop_token& stop) {
  std::vector<fs::path> files;
  files.reserve(tokenizer_files.size() + 1);
  if (!manifest.tools.empty()) files.push_back(folder / tool_template_file);
  for (const char* name : tokenizer_files) files.push_back(folder / name);
  return fingerprint_of(files, stop);
}

std::map<std::string, std::string> fingerprints_of(const Manifest& manifest,
                                                   const PolicyFiles& model,
                                                   const std::stop_token& stop) {
  const RunConfig& config = manifest.config;
  std::vector<fs::path> of_model{model.folder / "config.json",
                                 model.folder / "generation_config.json"};
  of_model.insert(of_model.end(), model.weight_files.begin(), model.weight_files.end());
  // A chat API has no files here, so its model is known by name alone.
  const bool has_files = !model.folder.empty();
  const std::string_view no_template = config.chat_template == "none" ? "none" : "";
  return {
      {"model",
       has_files ? fingerprint_of(of_model, stop) + model.update_mark : config.engine.model},
      {"tokenizer", has_files ? tokenizer_fingerprint(manifest, model.tokenizer_folder, stop) : ""},
      {"chat_template", fingerprint_of({config.chat_template}, stop, no_template)}};
}

}  // namespace rollmark
