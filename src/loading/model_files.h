#pragma once

#include <filesystem>
#include <memory>
#include <stop_token>
#include <vector>

#include "loading/model_origin.h"
#include "model/checkpoint.h"
#include "model/model_config.h"
#include "rollmark/tokenizer.h"

namespace rollmark {

/// A model whose files are all on this machine and have passed their first checks.
struct ModelFiles {
  std::filesystem::path folder;
  /// That of config.json. It differs for an adapter.
  std::filesystem::path base_folder;
  TextFolders text_folders;
  Tokenizer tokenizer;
  ModelConfig config;
  ModelWeights weights;
};

/// Downloads what is missing. A model that is not supported is refused before its weights come.
ModelFiles find_model(const EngineOptions& options, ModelSources& sources, bool has_tools = false);

/// These download what is missing, and throw if the model has no such files.
std::filesystem::path find_tokenizer_files(ModelSource& source);
std::vector<std::filesystem::path> find_weight_files(ModelSource& source);

/// The configs' end tokens, with those of the tokenizer in `folder` and of its own chat template.
std::vector<Token> end_tokens_of(const Tokenizer& tokenizer, const std::vector<Token>& of_configs);

/// Of the files that exist, and then of `more`.
std::string fingerprint_of(const std::vector<std::filesystem::path>& files,
                           const std::stop_token& stop, std::string_view more = {});
std::string tokenizer_fingerprint(const std::filesystem::path& folder, bool has_tools);

}  // namespace rollmark
