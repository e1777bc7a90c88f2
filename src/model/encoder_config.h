#pragma once

#include <filesystem>

namespace rollmark {

/// A BERT model.
struct EncoderConfig {
  int vocabulary_size = 0;
  int hidden_size = 0;
  int intermediate_size = 0;
  int layers = 0;
  int heads = 0;
  int max_context = 0;
  int segment_kinds = 0;
  float norm_epsilon = 0;
};

/// Reads config.json. Refuses whatever the encoder would not compute as transformers does.
EncoderConfig read_encoder_config(const std::filesystem::path& folder);

}  // namespace rollmark
