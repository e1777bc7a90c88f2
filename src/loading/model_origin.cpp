#include "loading/model_origin.h"

#include "base/fail.h"
#include "loading/model_files.h"
#include "model/adapter/apply_adapter.h"
#include "text/tokenizer_config.h"

namespace rollmark {
namespace {

namespace fs = std::filesystem;

/// The weights may have the adapter merged into them already, or not.
void refuse_weights_beside_adapter(ModelSource& source) {
  if (!source.has("config.json")) return;
  if (!source.has("model.safetensors") && !source.has("model.safetensors.index.json")) return;
  fail(ErrorCode::model,
       "{}: it holds both full weights and a PEFT adapter, so it is unclear which to run. Give a "
       "folder with only the adapter, or with only the result of merge_and_unload().",
       source.name());
}

ModelSource& open_base(ModelSources& sources, const ModelSource& named,
                       const AdapterConfig& adapter) {
  const std::string place = (named.folder() / adapter_config_file).string();
  if (adapter.base.empty()) {
    fail(ErrorCode::model, "{}: it names no base model. Set base_model_name_or_path in it.", place);
  }
  return *at_place(place + ": base_model_name_or_path", [&] {
    ModelSource& base = sources.open(base_name_of(adapter), {"config.json", adapter_config_file});
    if (!base.find(adapter_config_file)) return &base;
    fail(ErrorCode::model, "{} is an adapter too. Merge that one, and name the result.",
         base.name());
  });
}

fs::path find_adapter_weights(ModelSource& source) {
  if (const auto file = source.find(adapter_weights_file)) return *file;
  fail(ErrorCode::model,
       "{}: it has no {}. Pickled weights (adapter_model.bin) are never loaded, since they can run "
       "code. Load the adapter with PEFT, and save it again.",
       source.name(), adapter_weights_file);
}

bool find_chat_template(ModelSource& source, bool has_tools) {
  for (const char* file : tokenizer_files) source.find(file);
  if (has_tools) source.find(tool_template_file);
  return read_chat_files(source.folder(), source.folder()).plain_template.has_value();
}

}  // namespace

std::string base_name_of(const AdapterConfig& adapter) {
  // As in transformers, a folder has no revisions.
  if (adapter.revision.empty() || fs::is_directory(adapter.base)) return adapter.base;
  return adapter.base + "@" + adapter.revision;
}

ModelOrigin::ModelOrigin(ModelSources& sources, const std::string& name)
    : named_(&sources.open(name, {"config.json", adapter_config_file})), base_(named_) {
  if (!named_->find(adapter_config_file)) return;
  refuse_weights_beside_adapter(*named_);
  adapter_ = read_adapter_config(named_->folder());
  base_ = &open_base(sources, *named_, *adapter_);
}

ModelConfig ModelOrigin::read_config() const {
  ModelConfig config = read_model_config(base_->folder());
  if (!classifier().empty()) config.writes_text = false;
  if (!config.is_causal) return config;
  base_->find("generation_config.json");
  config.end_tokens = read_outline(base_->folder()).end_tokens;
  return config;
}

ModelWeights ModelOrigin::open_weights(ModelConfig& config) const {
  // The small download comes first, since it may be missing.
  const fs::path adapter_weights = adapter_ ? find_adapter_weights(*named_) : fs::path();
  const std::vector<fs::path> files = find_weight_files(*base_);
  ModelWeights weights{.files = files, .checkpoint = Checkpoint(files)};
  if (!adapter_) return weights;
  apply_adapter(*adapter_, adapter_weights, config, weights.checkpoint);
  weights.files.push_back(named_->folder() / adapter_config_file);
  weights.files.push_back(adapter_weights);
  return weights;
}

std::vector<fs::path> TextFolders::other_files(bool has_tools) const {
  if (chat_template == tokenizer) return {};
  std::vector<fs::path> files{chat_template / "tokenizer_config.json",
                              chat_template / "chat_template.jinja"};
  if (has_tools) files.push_back(chat_template / tool_template_file);
  return files;
}

TextFolders find_text_folders(ModelSources& sources, const std::string& name, bool has_tools) {
  ModelSource& own = sources.open(name, {tokenizer_files.front(), adapter_config_file});
  const bool has_template = find_chat_template(own, has_tools);
  // One in an older format counts too, since it may have tokens that the base's lacks.
  const bool has_tokenizer = fs::exists(own.folder() / "tokenizer.json") ||
                             fs::exists(own.folder() / "tokenizer_config.json");
  if ((has_tokenizer && has_template) || !own.find(adapter_config_file))
    return {find_tokenizer_files(own), own.folder()};

  ModelSource& base = ModelOrigin(sources, name).base();
  if (!has_template) find_chat_template(base, has_tools);
  return {.tokenizer = find_tokenizer_files(has_tokenizer ? own : base),
          .chat_template = (has_template ? own : base).folder()};
}

}  // namespace rollmark
