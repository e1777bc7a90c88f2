#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "hub/model_sources.h"
#include "model/adapter/adapter_config.h"
#include "model/model_config.h"
#include "rollmark/tokenizer.h"

namespace rollmark {

struct ModelWeights {
  /// All that decide the tensors' values.
  std::vector<std::filesystem::path> files;
  Checkpoint checkpoint;
};

/// What a model's name stands for: a whole model, or a LoRA adapter and its base.
/// Its calls download what is missing.
class ModelOrigin {
 public:
  /// Throws for an adapter that is not supported, before its base is looked for.
  ModelOrigin(ModelSources& sources, const std::string& name);

  ModelSource& named() const { return *named_; }
  /// The one with config.json. For a whole model, it is `named`.
  ModelSource& base() const { return *base_; }
  /// As in `AdapterConfig`, and empty for a whole model.
  std::string classifier() const { return adapter_ ? adapter_->classifier : ""; }

  ModelConfig read_config() const;
  /// An adapter may change the config's vocabulary, or untie its embeddings.
  ModelWeights open_weights(ModelConfig& config) const;

 private:
  ModelSource* named_;
  ModelSource* base_;
  std::optional<AdapterConfig> adapter_;
};

/// The name under which the adapter's base is opened, with any revision.
std::string base_name_of(const AdapterConfig& adapter);

/// Where a model's tokenizer and its chat template are. An adapter's base has what it lacks.
struct TextFolders {
  std::filesystem::path tokenizer;
  std::filesystem::path chat_template;

  Tokenizer read() const { return {tokenizer, chat_template}; }
  /// The template's files, if they are not among the tokenizer's.
  std::vector<std::filesystem::path> other_files(bool has_tools) const;
};

TextFolders find_text_folders(ModelSources& sources, const std::string& name, bool has_tools);

}  // namespace rollmark
