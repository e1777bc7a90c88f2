#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "loading/model_store.h"
#include "model/weight_update.h"
#include "rollout/rollout_group.h"

namespace rollmark {

/// What this machine has of the policy: no weights if a server runs it, and nothing of a chat API.
struct PolicyFiles {
  std::filesystem::path folder{};
  std::filesystem::path tokenizer_folder{};
  /// Its configs and its weights.
  std::shared_ptr<const LoadedFiles> model_files{};
  std::string tokenizer_fingerprint{};
  std::optional<Tokenizer> tokenizer{};
  std::vector<Token> end_tokens{};
  /// Unique to an update of the weights, which the files then no longer hold.
  std::string update_mark{};
  /// The checkpoint that its server names. It is known once the model is loaded.
  std::string served_from{};
};

/// The model that writes the rollouts: on the embedded engine, on servers, or behind a chat API.
class PolicyModel {
 public:
  virtual ~PolicyModel() = default;

  const PolicyFiles& files() const { return files_; }

  /// Fills in the options whose defaults are the model's. Throws if one does not fit it.
  virtual void complete(RunConfig& config) = 0;
  /// Connects to any servers, once. The embedded engine is loaded with the other models.
  virtual void load(const RunConfig& config) = 0;

  /// Each throws for a policy that has the other.
  virtual Engine& engine() const;
  virtual TextChat& chat_api() const;

  /// The same loaded model with new weights and an empty cache. This one stays as it is.
  /// Throws for a policy on a server.
  virtual std::unique_ptr<PolicyModel> with_weights(const WeightUpdate& update,
                                                    const std::stop_token& stop) const;
  /// Does the same to this one, which no run may hold. False if a reward needs its weights.
  virtual bool try_replace_weights(const WeightUpdate& /*update*/) { return false; }
  virtual void release_cache() {}
  /// Counts the updates of its weights.
  int version() const { return version_; }

 protected:
  PolicyFiles files_;
  int version_ = 0;
};

/// Downloads what is missing. The config has passed `checked_for_server`.
std::unique_ptr<PolicyModel> find_policy(const RunConfig& config, RowLayout layout,
                                         ModelStore& models, const ModelSource::Note& note,
                                         const std::stop_token& stop);

}  // namespace rollmark
