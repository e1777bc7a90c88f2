#include "loading/model_files.h"

#include <nlohmann/json.hpp>
#include <set>

#include "base/fail.h"
#include "base/fingerprint.h"
#include "base/strings.h"
#include "engine/embedded_engine.h"
#include "text/chat_format.h"
#include "text/tokenizer_config.h"

namespace rollmark {
namespace {

namespace fs = std::filesystem;

std::set<std::string> shard_names(const fs::path& index) {
  // Many experts have more tensors than `parse_json` takes keys.
  auto whole = nlohmann::json::parse(read_file(index), nullptr, /*allow_exceptions=*/false);
  const nlohmann::json map = whole.is_object() ? std::move(whole["weight_map"]) : nlohmann::json();
  std::set<std::string> names;
  for (const nlohmann::json& name : map) {
    const bool is_plain = name.is_string() && !fs::path(name.get<std::string>()).has_parent_path();
    if (!is_plain) {
      fail(ErrorCode::model, "{}: {} is not the name of a shard. Save the model again.",
           index.string(), name.is_structured() ? name.type_name() : excerpt(name.dump()));
    }
    names.insert(name.get<std::string>());
  }
  if (names.empty()) {
    fail(ErrorCode::model, "{}: it lists no weights. Save the model again.", index.string());
  }
  return names;
}

}  // namespace

std::vector<Token> end_tokens_of(const Tokenizer& tokenizer, const std::vector<Token>& of_configs) {
  try {
    return ChatFormat(tokenizer, {.now = "2000-01-01T00:00:00"}).end_tokens(of_configs);
  } catch (const Error&) {
    // A run refuses a broken template only if it has not been given another.
    return ChatFormat(tokenizer, {.template_file = "none"}).end_tokens(of_configs);
  }
}

fs::path find_tokenizer_files(ModelSource& source) {
  if (!source.find(tokenizer_files.front())) {
    fail(ErrorCode::model,
         "{0}: it has no tokenizer.json. If it has a SentencePiece file, convert it: python "
         "scripts/convert_checkpoint.py {0} NEW_FOLDER. Or name another tokenizer with "
         "--tokenizer, or with tokenizer= in a reward.",
         source.name());
  }
  for (const char* file : tokenizer_files) source.find(file);
  return source.folder();
}

std::vector<fs::path> find_weight_files(ModelSource& source) {
  const std::string index_name = "model.safetensors.index.json";
  if (const auto whole = source.find("model.safetensors")) return {*whole};
  const auto index = source.find(index_name);
  if (!index) {
    fail(ErrorCode::model,
         "{0}: it has no model.safetensors. Pickled weights (pytorch_model.bin) are never loaded, "
         "since they can run code. Convert them: python scripts/convert_checkpoint.py {0} "
         "NEW_FOLDER",
         source.name());
  }
  std::vector<fs::path> files;
  for (const std::string& name : shard_names(*index)) {
    const auto shard = source.find(name);
    if (!shard) {
      fail(ErrorCode::model, "{}: the shard {} is missing. Download or save the model again.",
           source.name(), name);
    }
    files.push_back(*shard);
  }
  return files;
}

std::string fingerprint_of(const std::vector<fs::path>& files, const std::stop_token& stop,
                           std::string_view more) {
  Fingerprint fingerprint;
  for (const fs::path& file : files) {
    throw_if_stopped(stop);
    if (fs::exists(file)) fingerprint.add_file(file);
  }
  fingerprint.add(more);
  return fingerprint.text();
}

std::string tokenizer_fingerprint(const fs::path& folder, bool has_tools) {
  std::vector<fs::path> files;
  files.reserve(tokenizer_files.size() + 1);
  if (has_tools) files.push_back(folder / tool_template_file);
  for (const char* name : tokenizer_files) files.push_back(folder / name);
  return fingerprint_of(files, {});
}

fs::path find_tokenizer(const std::string& model) {
  ModelSources sources({}, {});
  return find_text_folders(sources, model, /*has_tools=*/false).tokenizer;
}

ModelFiles find_model(const EngineOptions& options, ModelSources& sources, bool has_tools) {
  const ModelOrigin origin(sources, options.model);
  ModelConfig config = origin.read_config();
  if (!config.writes_text) {
    fail(ErrorCode::model,
         "{}: it is an encoder, a classifier or a reward model, and does not write text. Use a "
         "...ForCausalLM "
         "model.",
         options.model);
  }

  const std::string& text_owner = options.tokenizer.empty() ? options.model : options.tokenizer;
  const TextFolders text_folders = find_text_folders(sources, text_owner, has_tools);
  const Tokenizer tokenizer = text_folders.read();
  config.end_tokens = end_tokens_of(tokenizer, config.end_tokens);

  ModelWeights weights = origin.open_weights(config);
  return {.folder = origin.named().folder(),
          .base_folder = origin.base().folder(),
          .text_folders = text_folders,
          .tokenizer = tokenizer,
          .config = std::move(config),
          .weights = std::move(weights)};
}

std::unique_ptr<Engine> load_engine(const EngineOptions& options, std::stop_token stop) {
  ModelSources sources(stop, {});
  const ModelFiles model = find_model(options, sources);
  const TokenBytes token_bytes = [tokenizer = model.tokenizer](Token id) {
    return tokenizer.bytes(id);
  };
  return make_embedded_engine(model.config, model.weights.checkpoint, options, token_bytes, stop);
}

}  // namespace rollmark
