#include "run/manifest.h"

#include <fmt/chrono.h>

#include <ctime>
#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "core/sampling.h"
#include "text/tokenizer_config.h"

namespace rollmark {
namespace {

namespace fs = std::filesystem;

std::map<std::string, std::string> fingerprints(const RunConfig& config, const ProblemSet& problems,
                                                const ModelFiles& model,
                                                const std::stop_token& stop) {
  std::vector<fs::path> of_model{model.folder / "config.json",
                                 model.folder / "generation_config.json"};
  of_model.insert(of_model.end(), model.weight_files.begin(), model.weight_files.end());
  std::vector<fs::path> of_tokenizer;
  of_tokenizer.reserve(tokenizer_files.size() + 1);
  if (problems.has_tools()) of_tokenizer.push_back(model.tokenizer_folder / tool_template_file);
  for (const char* name : tokenizer_files) of_tokenizer.push_back(model.tokenizer_folder / name);
  return {{"data", problems.fingerprint()},
          {"model", fingerprint_of(of_model, stop)},
          {"tokenizer", fingerprint_of(of_tokenizer, stop)},
          {"chat_template", fingerprint_of({config.chat_template}, stop)}};
}

std::string local_time() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  localtime_r(&now, &parts);
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}", parts);
}

}  // namespace

Manifest make_manifest(RunConfig config, const ProblemSet& problems, const ModelFiles& model,
                       const Toolbox& toolbox, const std::stop_token& stop) {
  if (!config.engine.dtype) config.engine.dtype = model.checkpoint.main_dtype();
  if (!config.max_context) config.max_context = model.config.max_context;
  if (*config.max_context > model.config.max_context) {
    fail(ErrorCode::usage, "--max-context is {}, but the model's context is {} tokens. Lower it.",
         *config.max_context, model.config.max_context);
  }
  for (const Token id : config.sampling.stop_ids) {
    check_token(id, model.config.vocabulary_size, "--stop-id");
  }
  // With its numbers spelled as run.json gives them back.
  const std::string tools = problems.has_tools() ? dump_json(Json::parse(toolbox.schemas())) : "";
  return {.config = config,
          .fingerprints = fingerprints(config, problems, model, stop),
          .model_folder = fs::absolute(model.folder),
          .started = local_time(),
          .tools = tools,
          .command = problems.kind() == RunKind::labels ? "label" : "run"};
}

}  // namespace rollmark
