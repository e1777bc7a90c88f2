#pragma once

#include "device/device_name.h"
#include "engine/embedded_engine.h"
#include "loading/model_files.h"
#include "model/weight_update.h"
#include "reward/models.h"

namespace rollmark {

/// With the name, the architecture, the pad id and any value head.
ModelInfo read_identity(const std::string& name, const std::filesystem::path& folder);

/// A decoder or an encoder whose files are here, and its engine once it is loaded.
class StoredModel final : public Model {
 public:
  /// Downloads what is missing. A model that is not supported is refused before its weights come.
  StoredModel(const ModelOrigin& origin, const DeviceName& device);
  StoredModel(const std::string& name, const ModelFiles& files, const DeviceName& device);

  const ModelInfo& info() const override { return info_; }
  Shape shape_of(const std::string& tensor) const override {
    return weights_.checkpoint.shape_of(tensor);
  }
  std::vector<float> tensor(const std::string& name, const Shape& shape) const override;
  std::vector<float> output_row(Token id) const override;
  Pooling pooling() const override;
  Evaluator& evaluator() override { return *evaluator_; }
  Engine& engine() override { return dynamic_cast<Engine&>(*evaluator_); }
  std::future<std::vector<float>> next_logprobs(std::vector<Token> tokens,
                                                std::vector<Token> candidates,
                                                const Caller& caller) override;

  const std::vector<std::filesystem::path>& weight_files() const { return weights_.files; }
  const std::filesystem::path& pooling_folder() const { return pooling_folder_; }
  const ModelConfig& config() const { return config_; }
  Dtype saved_dtype() const { return weights_.checkpoint.main_dtype(); }
  /// Lets it stop on texts, and end where the policy does.
  void serve_as_policy(const ModelFiles& files, const Tokenizer& tokenizer);

  bool is_loaded() const { return evaluator_ != nullptr; }
  void load(const EngineOptions& options, const std::shared_ptr<Device>& device,
            const std::stop_token& stop);
  void release_cache();
  /// Frees the weights and the cache, unless a reward needs them.
  void retire_as_policy();

  Checkpoint checkpoint_with(const WeightUpdate& update) const {
    return updated(weights_.checkpoint, config_, update);
  }
  /// Another engine of this loaded decoder, with some tensors replaced.
  std::unique_ptr<Engine> engine_with(const WeightUpdate& update,
                                      const std::stop_token& stop) const;

  bool serves_a_reward = false;

 private:
  ModelConfig config_;
  std::filesystem::path pooling_folder_;
  bool knows_pooling_ = true;
  ModelWeights weights_;
  ModelInfo info_;
  TokenBytes token_bytes_;
  std::unique_ptr<Evaluator> evaluator_;
  EngineOptions options_;
  std::shared_ptr<Device> device_;
};

}  // namespace rollmark
