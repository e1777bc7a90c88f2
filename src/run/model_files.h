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
                      const ModelSource::Note& note = {});

std::unique_ptr<Engine> load_engine(const ModelFiles& model, const Tokenizer& tokenizer,
                                    const EngineOptions& options, const std::stop_token& stop);

}  // namespace rollmark
