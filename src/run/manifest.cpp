#include "run/manifest.h"

#include <fmt/chrono.h>

#include <ctime>
#include <nlohmann/json.hpp>

#include "run/model_files.h"
#include "text/tokenizer_config.h"

namespace rollmark {
namespace {

namespace fs = std::filesystem;

std::map<std::string, std::string> fingerprints(const RunConfig& config, const ProblemSet& problems,
                                                const PolicyFiles& model,
                                                const std::stop_token& stop) {
  std::vector<fs::path> of_model{model.folder / "config.json",
                                 model.folder / "generation_config.json"};
  of_model.insert(of_model.end(), model.weight_files.begin(), model.weight_files.end());
  std::vector<fs::path> of_tokenizer;
  of_tokenizer.reserve(tokenizer_files.size() + 1);
  if (problems.has_tools()) of_tokenizer.push_back(model.tokenizer_folder / tool_template_file);
  for (const char* name : tokenizer_files) of_tokenizer.push_back(model.tokenizer_folder / name);
  // A chat API has no files here, so its model is known by name alone.
  const bool has_files = !model.folder.empty();
  return {{"data", problems.fingerprint()},
          {"data_of_all_shards", problems.whole_fingerprint()},
          {"model", has_files ? fingerprint_of(of_model, stop) : config.engine.model},
          {"tokenizer", has_files ? fingerprint_of(of_tokenizer, stop) : ""},
          {"chat_template", fingerprint_of({config.chat_template}, stop)}};
}

}  // namespace

std::string local_time() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  localtime_r(&now, &parts);
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}", parts);
}

Manifest make_manifest(const RunConfig& config, const ProblemSet& problems,
                       const PolicyFiles& model, const Toolbox& toolbox,
                       const std::stop_token& stop) {
  // With its numbers spelled as run.json gives them back.
  const std::string tools = problems.has_tools() ? dump_json(Json::parse(toolbox.schemas())) : "";
  return {.config = config,
          .fingerprints = fingerprints(config, problems, model, stop),
          .model_folder = model.folder.empty() ? fs::path() : fs::absolute(model.folder),
          .started = local_time(),
          .tools = tools,
          .command = problems.kind() == RunKind::labels ? "label" : "run"};
}

}  // namespace rollmark
