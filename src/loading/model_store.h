#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <tuple>

#include "device/device_name.h"
#include "hub/model_sources.h"
#include "loading/loaded_files.h"
#include "loading/model_files.h"
#include "reward/models.h"
#include "rollmark/config.h"

namespace rollmark {

class Device;
class ServedModel;
class StoredModel;

/// The models of one command, the policy among them. Each is loaded once for each device, and those
/// on one device take turns. Not thread-safe, but what it gives out is.
class ModelStore final : public Models {
 public:
  ModelStore(const RunConfig& config, std::stop_token stop, ModelSource::Note note);
  ~ModelStore() override;

  Model& model(const ModelName& name) override;
  Model& served_model(const ModelName& name, const ServerOptions& server, HeadScope scope) override;
  const ModelText& text(const ModelName& name) override;
  const ModelName& policy() const override { return policy_; }
  std::string file(const std::string& path) override;
  std::vector<float> tensor(const std::string& path, const std::string& name,
                            const Model::Shape& shape) override;
  std::string weights_fingerprint(const ModelName& name) override;
  std::string stored_weights_fingerprint(const std::string& model) const override;
  std::unique_ptr<TextChat> connect(const ChatServer& server) override;

  /// Changes with the content or the type of whatever has been asked for.
  std::string fingerprint() const;
  /// Of the files that say how its encoders pool.
  std::string pooling_fingerprint() const { return pooling_files_.fingerprint(stop_); }

  /// Where the policy's files are looked for too.
  ModelSources& sources() { return sources_; }
  HubCommits hub_commits() const { return sources_.commits(); }

  /// Adds the policy, which the run samples from with this tokenizer.
  StoredModel& add_policy(const ModelFiles& files, const Tokenizer& tokenizer);
  /// Loads the models that are not loaded yet.
  void load();
  /// Of the models that rewards use. Thread-safe, once all are loaded.
  void release_caches() const;

 private:
  const std::shared_ptr<Device>& opened(const DeviceName& name);

  EngineOptions options_;
  DeviceName usual_device_;
  ModelName policy_;
  std::stop_token stop_;
  ModelSource::Note note_;
  ModelSources sources_;
  /// In the order in which they were asked for.
  LoadedFiles files_;
  LoadedFiles pooling_files_;
  /// By the folders of the tokenizer and of its template, and any other template.
  std::map<std::tuple<std::filesystem::path, std::filesystem::path, std::string>, ModelText> texts_;
  std::map<std::string, std::shared_ptr<Device>> devices_;
  /// By folder and device.
  std::map<std::pair<std::filesystem::path, std::string>, std::unique_ptr<StoredModel>> models_;
  std::vector<std::unique_ptr<ServedModel>> served_;
};

}  // namespace rollmark
