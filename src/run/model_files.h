#pragma once

#include <filesystem>
#include <memory>
#include <stop_token>
#include <vector>

#include "hub/model_source.h"
#include "model/checkpoint.h"
#include "model/decoder_config.h"
#include "rollmark/tokenizer.h"

namespace rollmark {

/// A model whose files are all on this machine and have passed their first checks.
struct ModelFiles {
  std::filesystem::path folder;
  std::filesystem::path tokenizer_folder;
  std::vector<std::filesystem::path> weight_files;
  DecoderConfig config;
  Checkpoint checkpoint;
};

/// Downloads what is missing. A model that is not supported is refused before its weights come.
ModelFiles find_model(const EngineOptions& options, const std::stop_token& stop,
                      const ModelSource::Note& note = {}, bool has_tools = false);

/// These download what is missing, and throw if the model has no such files.
std::filesystem::path find_tokenizer_files(ModelSource& source);
std::vector<std::filesystem::path> find_weight_files(ModelSource& source);

/// For a model whose config names none. Empty if the tokenizer has none either.
std::vector<Token> end_token_of_tokenizer(const std::filesystem::path& folder);

/// Of the files that exist, and then of `more`.
std::string fingerprint_of(const std::vector<std::filesystem::path>& files,
                           const std::stop_token& stop, std::string_view more = {});

}  // namespace rollmark
