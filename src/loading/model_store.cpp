#include "loading/model_store.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "device/devices.h"
#include "io/data_files.h"
#include "loading/pinned_commits.h"
#include "loading/sentence_modules.h"
#include "loading/served_model.h"
#include "loading/stored_model.h"
#include "remote/openai_chat.h"
#include "rollout/names.h"
#include "text/tokenizer_config.h"

namespace rollmark {
namespace {

namespace fs = std::filesystem;

/// What templates that print the date see, so that a score is the same on any day. It is the date
/// that Llama 3.1's template falls back on.
constexpr const char* fixed_time = "2024-07-26T12:00:00";

/// `--model`, or else the model of the run whose folder is being read.
ModelName policy_of(const RunConfig& config) {
  ModelName name{config.engine.model, config.engine.tokenizer, config.chat_template};
  const fs::path manifest = run_json_of(config.data);
  std::error_code ignored;
  if (!name.model.empty() || !fs::exists(manifest, ignored)) return name;
  const Json stored = read_json_object(manifest);
  const auto text_at = [&](const char* path) { return stored.value(Json::json_pointer(path), ""); };
  const std::string folder = text_at("/model_folder");
  return {.model = fs::is_directory(folder, ignored) ? folder : text_at("/config/model"),
          .tokenizer = text_at("/config/tokenizer"),
          .chat_template = text_at("/config/chat_template")};
}

std::optional<int> max_length_in(const fs::path& folder) {
  // transformers writes 1e30 for "no limit".
  const auto length = number_of(read_tokenizer_config(folder).value("model_max_length", Json()));
  if (!length || *length < 1 || *length > INT_MAX) return std::nullopt;
  return static_cast<int>(*length);
}

}  // namespace

ModelStore::ModelStore(const RunConfig& config, std::stop_token stop, ModelSource::Note note)
    : options_(config.engine),
      usual_device_(config.device),
      policy_(policy_of(config)),
      stop_(std::move(stop)),
      note_(std::move(note)),
      sources_(stop_, note_, pinned_commits(config)) {
  // So that a missing plug-in is found before any download.
  if (usual_device_.uses_torch) opened(usual_device_);
}

ModelStore::~ModelStore() = default;

const std::shared_ptr<Device>& ModelStore::opened(const DeviceName& name) {
  if (name.uses_torch && options_.dtype == Dtype::int8) {
    fail(ErrorCode::usage, "int8 runs only on the device cpu, not on {}. Use --dtype bf16.",
         name.text());
  }
  std::shared_ptr<Device>& device = devices_[name.text()];
  if (!device) device = open_device(name, options_.threads, note_);
  return device;
}

Model& ModelStore::model(const ModelName& name) {
  const DeviceName device = name.device.empty() ? usual_device_ : DeviceName(name.device);
  if (device.uses_torch) opened(device);
  const ModelOrigin origin(sources_, name.model);
  const std::pair key(fs::canonical(origin.named().folder()), device.text());
  if (models_.contains(key)) return *models_[key];
  auto model = std::make_unique<StoredModel>(origin, device);
  model->serves_a_reward = true;
  files_.add(fs::canonical(origin.base().folder()) / "config.json");
  for (const fs::path& file : model->weight_files()) files_.add(file);
  if (model->info().is_encoder) pooling_files_.add(model->pooling_folder() / pooling_file);
  files_.add_content(name_of(options_.dtype.value_or(model->saved_dtype())));
  return *(models_[key] = std::move(model));
}

Model& ModelStore::served_model(const ModelName& name, const ServerOptions& server,
                                HeadScope scope) {
  const ModelSource& source = sources_.open(name.model, {"config.json"});
  files_.add(source.folder() / "config.json");
  return *served_.emplace_back(
      std::make_unique<ServedModel>(source, text(name).chat.tokenizer(), server, scope, note_));
}

const ModelText& ModelStore::text(const ModelName& name) {
  const std::string& owner = name.tokenizer.empty() ? name.model : name.tokenizer;
  const TextFolders folders = find_text_folders(sources_, owner, /*has_tools=*/false);
  const fs::path folder = fs::canonical(folders.tokenizer);
  const std::tuple key(folder, fs::canonical(folders.chat_template), name.chat_template);
  if (texts_.contains(key)) return texts_.at(key);
  for (const char* file : tokenizer_files) files_.add(folder / file);
  for (const fs::path& file : folders.other_files(/*has_tools=*/false)) files_.add(file);
  files_.add(name.chat_template);
  const Tokenizer tokenizer = folders.read();
  ModelText text{
      .chat = ChatFormat(tokenizer, {.template_file = name.chat_template, .now = fixed_time}),
      .quoting = Quoting(tokenizer),
      .max_length = max_length_in(folder)};
  return texts_.emplace(key, std::move(text)).first->second;
}

std::string ModelStore::file(const std::string& path) {
  std::string content = read_file(path);
  files_.add_content(content);
  return content;
}

std::vector<float> ModelStore::tensor(const std::string& path, const std::string& name,
                                      const Model::Shape& shape) {
  files_.add(path);
  return Checkpoint({path}).values(name, shape);
}

std::string ModelStore::weights_fingerprint(const ModelName& name) {
  return fingerprint_of(dynamic_cast<StoredModel&>(model(name)).weight_files(), stop_);
}

std::string ModelStore::stored_weights_fingerprint(const std::string& model) const {
  for (const auto& [place, stored] : models_) {
    if (stored->info().name == model) return fingerprint_of(stored->weight_files(), stop_);
  }
  return "";
}

std::unique_ptr<TextChat> ModelStore::connect(const ChatServer& server) {
  return make_openai_chat(server);
}

std::string ModelStore::fingerprint() const { return files_.fingerprint(stop_); }

StoredModel& ModelStore::add_policy(const ModelFiles& files, const Tokenizer& tokenizer) {
  std::unique_ptr<StoredModel>& model =
      models_[{fs::canonical(files.folder), usual_device_.text()}];
  if (!model) model = std::make_unique<StoredModel>(options_.model, files, usual_device_);
  model->serve_as_policy(files, tokenizer);
  return *model;
}

void ModelStore::release_caches() const {
  for (const auto& [place, model] : models_) {
    if (model->serves_a_reward) model->release_cache();
  }
}

void ModelStore::load() {
  for (const auto& model : served_) model->connect(stop_);
  for (const auto& [place, model] : models_) {
    if (model->is_loaded()) continue;
    EngineOptions options = options_;
    options.device = place.second;
    note_(fmt::format("Loading {}.", model->info().name));
    model->load(options, opened(DeviceName(options.device)), stop_);
  }
}

}  // namespace rollmark
