#include "loading/stored_model.h"

#include "device/cpu/weights.h"
#include "engine/encoder_engine.h"
#include "loading/sentence_modules.h"
#include "model/model_tensors.h"
#include "model/settings.h"
#include "text/tokenizer_config.h"

namespace rollmark {
namespace {

/// sentence-transformers saves its modules beside an adapter, and PEFT does not.
ModelSource& pooling_source(const ModelOrigin& origin, const ModelConfig& config) {
  const bool is_adapter = &origin.named() != &origin.base();
  const bool has_own = is_adapter && !config.is_causal && origin.named().find(pooling_file);
  return has_own ? origin.named() : origin.base();
}

std::optional<Token> pad_id_of_tokenizer(ModelSource& source) {
  for (const char* file : tokenizer_files) source.find(file);
  if (!source.find(tokenizer_files.front())) return std::nullopt;
  const Json tokens = special_tokens(read_tokenizer_config(source.folder()));
  const std::vector<Token> ids = Tokenizer(source.folder()).encode(tokens.value("pad_token", ""));
  return ids.size() == 1 ? std::optional(ids[0]) : std::nullopt;
}

/// The base's config.json knows nothing of the head that an adapter adds.
void describe_as_classifier(const ModelOrigin& origin, ModelInfo& info) {
  std::string& name = info.architecture;
  name = name.substr(0, std::min(name.find("For"), name.rfind("Model"))) + origin.classifier();
  // Trainers copy the tokenizer's pad id into the config, which PEFT does not save.
  if (const auto pad_id = pad_id_of_tokenizer(origin.named())) info.pad_id = pad_id;
}

/// OpenRLHF has always stored `normalize_reward`, and the head's name only in later releases.
std::optional<ValueHead> read_value_head(const Settings& settings) {
  if (!settings.has("value_head_prefix") && !settings.has("normalize_reward")) return std::nullopt;
  return ValueHead{.name = settings.get<std::string>("value_head_prefix", ""),
                   .mean = settings.get("mean", 0.0),
                   .deviation = settings.positive("std", 1)};
}

ModelInfo info_of(const std::string& name, const std::filesystem::path& folder,
                  const ModelConfig& config, const DeviceName& device) {
  ModelInfo info = read_identity(name, folder);
  info.runs_heads = device.uses_torch;
  info.is_encoder = !config.is_causal;
  info.encoder_head = config.encoder_head;
  info.hidden_size = config.hidden_size;
  info.vocabulary_size = config.vocabulary_size;
  info.max_context = config.max_context;
  info.end_tokens = config.end_tokens;
  return info;
}

}  // namespace

ModelInfo read_identity(const std::string& name, const std::filesystem::path& folder) {
  const auto path = folder / "config.json";
  const Settings settings(read_json_object(path));
  ModelInfo info{.name = name, .architecture = ""};
  at_place(path.string(), [&] {
    const auto classes = settings.get<std::vector<std::string>>("architectures", {});
    info.architecture = classes.empty() ? settings.get<std::string>("model_type") : classes[0];
    const Settings text =
        settings.has("text_config") ? Settings(settings.get<Json>("text_config")) : settings;
    if (text.has("pad_token_id")) info.pad_id = text.get<Token>("pad_token_id");
    const Json labels = settings.get("id2label", Json::object());
    while (labels.contains(std::to_string(info.labels.size())))
      info.labels.push_back(
          Settings(labels).get<std::string>(std::to_string(info.labels.size()).c_str()));
    info.value_head = read_value_head(settings);
  });
  return info;
}

StoredModel::StoredModel(const ModelOrigin& origin, const DeviceName& device)
    : config_(origin.read_config()),
      pooling_folder_(pooling_source(origin, config_).folder()),
      knows_pooling_(config_.is_causal || find_pooling_files(pooling_source(origin, config_))),
      weights_(origin.open_weights(config_)),
      info_(info_of(origin.named().name(), origin.base().folder(), config_, device)) {
  if (!origin.classifier().empty()) describe_as_classifier(origin, info_);
  if (!config_.is_causal) return;
  // A reward model may be saved under its backbone's class, with no output layer.
  config_.writes_text &=
      weights_.checkpoint.has(output_layer_name(config_, weights_.checkpoint) + ".weight");
  info_.writes_text = config_.writes_text;
}

StoredModel::StoredModel(const std::string& name, const ModelFiles& files, const DeviceName& device)
    : config_(files.config),
      pooling_folder_(files.base_folder),
      weights_(files.weights),
      info_(info_of(name, files.base_folder, config_, device)) {}

std::vector<float> StoredModel::tensor(const std::string& name, const Shape& shape) const {
  return weights_.checkpoint.values(name, shape);
}

std::vector<float> StoredModel::output_row(Token id) const {
  const std::string layer = output_layer_name(config_, weights_.checkpoint);
  std::vector<float> row(info_.hidden_size);
  const Shape shape{info_.vocabulary_size, info_.hidden_size};
  read_floats(weights_.checkpoint.tensor(layer + ".weight", shape).saved(), id * row.size(), row);
  return row;
}

Pooling StoredModel::pooling() const {
  if (knows_pooling_) return read_pooling(pooling_folder_);
  fail(ErrorCode::model,
       "{}: the cache does not show how it pools. Run once online. If the model has no "
       "modules.json, you can also give its folder, {}.",
       info_.name, pooling_folder_.string());
}

std::future<std::vector<float>> StoredModel::next_logprobs(std::vector<Token> tokens,
                                                           std::vector<Token> candidates,
                                                           const Caller& caller) {
  auto& decoder = dynamic_cast<DecoderEngine&>(*evaluator_);
  return decoder.next_logprobs(std::move(tokens), std::move(candidates), caller);
}

void StoredModel::serve_as_policy(const ModelFiles& files, const Tokenizer& tokenizer) {
  config_ = files.config;
  info_.end_tokens = files.config.end_tokens;
  token_bytes_ = [tokenizer](Token id) { return tokenizer.bytes(id); };
}

void StoredModel::load(const EngineOptions& options, const std::shared_ptr<Device>& device,
                       const std::stop_token& stop) {
  options_ = options;
  options_.dtype = options.dtype.value_or(saved_dtype());
  device_ = device;
  if (!config_.is_causal) {
    evaluator_ = make_encoder_engine(config_, weights_.checkpoint, options, device, stop);
  } else {
    evaluator_ =
        make_embedded_engine(config_, weights_.checkpoint, options, token_bytes_, stop, device);
  }
}

void StoredModel::release_cache() {
  if (auto* decoder = dynamic_cast<DecoderEngine*>(evaluator_.get())) decoder->release_cache();
}

void StoredModel::retire_as_policy() {
  if (!serves_a_reward) evaluator_.reset();
}

std::unique_ptr<Engine> StoredModel::engine_with(const WeightUpdate& update,
                                                 const std::stop_token& stop) const {
  return make_embedded_engine(config_, checkpoint_with(update), options_, token_bytes_, stop,
                              device_);
}

}  // namespace rollmark
