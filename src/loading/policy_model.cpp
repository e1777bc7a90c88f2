#include "loading/policy_model.h"

#include <algorithm>
#include <random>

#include "base/fail.h"
#include "loading/stored_model.h"
#include "remote/capabilities.h"
#include "remote/openai_chat.h"
#include "remote/remote_engine.h"
#include "remote/served_name.h"
#include "remote/server_probe.h"
#include "rollout/sampling.h"
#include "text/tokenizer_config.h"

namespace rollmark {
namespace {

void check_stop_ids(const RunConfig& config, int vocabulary_size) {
  for (const Token id : config.sampling.stop_ids) check_token(id, vocabulary_size, "--stop-id");
}

std::shared_ptr<const LoadedFiles> loaded_from(const std::filesystem::path& folder,
                                               std::span<const std::filesystem::path> weights) {
  auto files = std::make_shared<LoadedFiles>();
  files->add(folder / "config.json");
  files->add(folder / "generation_config.json");
  for (const std::filesystem::path& file : weights) files->add(file);
  return files;
}

class EmbeddedPolicyModel final : public PolicyModel {
 public:
  EmbeddedPolicyModel(const ModelFiles& model, bool has_tools, ModelStore& models)
      : saved_dtype_(model.weights.checkpoint.main_dtype()) {
    const std::filesystem::path& words = model.text_folders.tokenizer;
    std::vector<std::filesystem::path> read = model.weights.files;
    std::ranges::copy(model.text_folders.other_files(has_tools), std::back_inserter(read));
    files_ = {.folder = model.folder,
              .tokenizer_folder = words,
              .model_files = loaded_from(model.base_folder, read),
              .tokenizer_fingerprint = tokenizer_fingerprint(words, has_tools),
              .tokenizer = model.tokenizer,
              .end_tokens = model.config.end_tokens};
    model_ = &models.add_policy(model, *files_.tokenizer);
  }

  EmbeddedPolicyModel(const EmbeddedPolicyModel& earlier, const WeightUpdate& update,
                      const std::stop_token& stop)
      : saved_dtype_(earlier.saved_dtype_),
        model_(earlier.model_),
        replaced_(names_replaced(earlier.replaced_, update, model_->config())),
        updated_(model_->engine_with(update, stop)) {
    files_ = earlier.files_;
    version_ = earlier.version_;
    count_update();
  }

  ~EmbeddedPolicyModel() override {
    if (!updated_) model_->retire_as_policy();
  }

  void complete(RunConfig& config) override {
    const ModelInfo& info = model_->info();
    config.engine.dtype = config.engine.dtype.value_or(saved_dtype_);
    config.max_context = config.max_context.value_or(info.max_context);
    if (*config.max_context > info.max_context) {
      fail(ErrorCode::usage, "--max-context is {}, but the model's context is {} tokens. Lower it.",
           *config.max_context, info.max_context);
    }
    check_stop_ids(config, info.vocabulary_size);
  }

  void load(const RunConfig& /*config*/) override {}
  Engine& engine() const override { return updated_ ? *updated_ : model_->engine(); }

  std::unique_ptr<PolicyModel> with_weights(const WeightUpdate& update,
                                            const std::stop_token& stop) const override {
    return std::make_unique<EmbeddedPolicyModel>(*this, update, stop);
  }

  bool try_replace_weights(const WeightUpdate& update) override {
    if (!updated_ && model_->serves_a_reward) return false;
    std::set<std::string> names = names_replaced(replaced_, update, model_->config());
    dynamic_cast<DecoderEngine&>(engine()).replace_weights(model_->config(),
                                                           model_->checkpoint_with(update));
    replaced_ = std::move(names);
    count_update();
    return true;
  }

  void release_cache() override { dynamic_cast<DecoderEngine&>(engine()).release_cache(); }

 private:
  void count_update() {
    files_.update_mark = fmt::format("+update-{:x}", std::random_device()());
    ++version_;
  }

  Dtype saved_dtype_;
  StoredModel* model_;
  std::set<std::string> replaced_;
  std::unique_ptr<Engine> updated_;
};

/// A server lists a hub model by its name alone, but an alias of its own may have an @.
std::string without_revision(const std::string& model, const ServerFacts& facts) {
  const std::optional<HubRepo> repo = HubRepo::named(model);
  const bool is_alias = std::ranges::count(facts.models, model) > 0;
  if (!repo || is_alias || std::filesystem::is_directory(model)) return model;
  const bool is_hub_name =
      repo->name.find('/') != std::string::npos || std::ranges::count(facts.models, repo->name) > 0;
  return is_hub_name ? repo->name : model;
}

class ServedPolicyModel final : public PolicyModel {
 public:
  ServedPolicyModel(const RunConfig& config, bool has_tools, ModelSources& sources,
                    const ModelSource::Note& note, const std::stop_token& stop)
      : protocol_(protocol_of(config.server.kind.value())),
        options_(pool_options(config.server, {}, note)),
        logprobs_(config.server.logprobs),
        stop_(stop) {
    const EngineOptions& names = config.engine;
    ModelSource& source = sources.open(names.tokenizer.empty() ? names.model : names.tokenizer,
                                       {tokenizer_files.front()});
    files_.tokenizer_folder = find_tokenizer_files(source);
    if (has_tools) source.find(tool_template_file);
    if (!source.find("config.json") && names.tokenizer.empty()) source.find(adapter_config_file);
    source.find("generation_config.json");
    // Beside --tokenizer, the model's name may be one that only the server knows.
    files_.folder = std::filesystem::is_directory(names.model) ? std::filesystem::path(names.model)
                                                               : source.folder();
    const bool is_models_folder = names.tokenizer.empty() || files_.folder == names.model;
    is_adapter_ = is_models_folder &&
                  std::filesystem::exists(files_.folder / adapter_config_file) &&
                  !std::filesystem::exists(files_.folder / "config.json");
    files_.model_files = loaded_from(files_.folder, {});
    files_.tokenizer_fingerprint = tokenizer_fingerprint(files_.tokenizer_folder, has_tools);
    files_.tokenizer.emplace(files_.tokenizer_folder);
    outline_ = read_outline(files_.folder);
    files_.end_tokens = end_tokens_of(*files_.tokenizer, outline_.end_tokens);
  }

  void complete(RunConfig& config) override {
    if (!config.max_context) config.max_context = context();
    check_stop_ids(config, outline_.vocabulary_size.value_or(unknown_size));
  }

  void load(const RunConfig& config) override {
    if (engine_) return;
    const auto bytes = [tokenizer = *files_.tokenizer](Token id) { return tokenizer.bytes(id); };
    const EngineInfo info{.vocabulary_size = outline_.vocabulary_size.value_or(unknown_size),
                          .max_context = config.max_context.value(),
                          .end_tokens = files_.end_tokens};
    const std::string name = served_name(config);
    const ServerFacts& facts = probe().facts();
    files_.served_from =
        facts.adapters.contains(name) ? facts.adapters.at(name) : facts.base_source;
    engine_ =
        make_remote_engine(protocol_, probe().pool_options(info.max_context), {name, info, bytes});
  }

  Engine& engine() const override { return *engine_; }

 private:
  const ServerProbe& probe() {
    const auto encode = [words = *files_.tokenizer](const auto& text) {
      return words.encode(text);
    };
    if (!probe_)
      probe_.emplace(protocol_, protocol_.route, options_, ExpectedServer{encode, logprobs_},
                     stop_);
    return *probe_;
  }

  int context() {
    const ServerFacts& facts = probe().facts();
    const int whole = facts.max_context.value_or(outline_.max_context.value_or(unknown_size));
    return std::min(whole, facts.usable_context.value_or(whole));
  }

  std::string served_name(const RunConfig& config) {
    const WantedModel wanted{.name = without_revision(config.engine.model, probe().facts()),
                             .has_files = config.engine.tokenizer.empty() ||
                                          std::filesystem::is_directory(config.engine.model),
                             .is_adapter = is_adapter_};
    return name_on_server(config.server.kind.value(), probe().facts(), wanted, options_.note);
  }

  const Protocol& protocol_;
  ServerPool::Options options_;
  std::optional<LogprobKind> logprobs_;
  std::stop_token stop_;
  ModelOutline outline_;
  bool is_adapter_ = false;
  std::optional<ServerProbe> probe_;
  std::unique_ptr<Engine> engine_;
};

class ChatPolicyModel final : public PolicyModel {
 public:
  ChatPolicyModel(const RunConfig& config, const ModelSource::Note& note)
      : chat_(make_chat_pool(pool_options(config.server, {}, note), config.engine.model,
                             config.server.fields)) {
    note("A chat API gives no token ids, so these rollouts are text, and not token-exact.");
  }

  void complete(RunConfig& /*config*/) override {}
  void load(const RunConfig& /*config*/) override {}
  TextChat& chat_api() const override { return *chat_; }

 private:
  std::unique_ptr<TextChat> chat_;
};

}  // namespace

Engine& PolicyModel::engine() const { fail(ErrorCode::usage, "A chat API has no token ids."); }

TextChat& PolicyModel::chat_api() const { fail(ErrorCode::usage, "The model is no chat API."); }

std::unique_ptr<PolicyModel> PolicyModel::with_weights(const WeightUpdate& /*update*/,
                                                       const std::stop_token& /*stop*/) const {
  fail(ErrorCode::usage,
       "Only the embedded engine takes new weights. Update the server itself, or remove --server.");
}

std::unique_ptr<PolicyModel> find_policy(const RunConfig& config, RowLayout layout,
                                         ModelStore& models, const ModelSource::Note& note,
                                         const std::stop_token& stop) {
  const bool has_tools = layout.has_tools;
  if (!layout.has_ids) return std::make_unique<ChatPolicyModel>(config, note);
  if (!config.server.urls.empty())
    return std::make_unique<ServedPolicyModel>(config, has_tools, models.sources(), note, stop);
  return std::make_unique<EmbeddedPolicyModel>(
      find_model(config.engine, models.sources(), has_tools), has_tools, models);
}

}  // namespace rollmark
