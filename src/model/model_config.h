#pragma once

#include <filesystem>
#include <optional>
#include <variant>
#include <vector>

#include "device/model_data.h"
#include "model/checkpoint.h"
#include "rollout/encoder_head.h"

namespace rollmark {

/// A model's blocks, with their tensors in one checkpoint, which must outlive it.
struct ModelDescription {
  struct Layer {
    std::optional<NormBlock> mixer_norm{};
    std::variant<AttentionBlock, RecurrentBlock> mixer{};
    std::optional<NormBlock> feed_forward_norm{};
    std::variant<FeedForwardBlock, ExpertsBlock> feed_forward{};
  };

  EmbeddingBlock embedding;
  std::optional<NormBlock> embedding_norm{};
  /// A layer's norms follow their blocks and change the state, as in BERT. Otherwise they precede.
  bool norms_follow = false;
  std::vector<Layer> layers{};
  OutputBlock output{};
};

/// What a family makes of config.json, before any weights are at hand.
struct ModelConfig : ModelShape {
  int intermediate_size = 0;
  int max_context = 0;
  /// Under LongRoPE, a sequence of more tokens than this `is_long`.
  std::optional<int> short_context;
  EncoderHead encoder_head;
  bool tied_embeddings = false;
  /// False for an encoder, a classifier or a reward model, whose output layer is absent or unused.
  bool writes_text = false;
  std::vector<Token> end_tokens;
  /// Throws unless the checkpoint is that of the config, and is as it was when it was opened.
  std::function<ModelDescription(const ModelConfig&, const Checkpoint&)> describe;
};

/// Reads config.json, in the layout of transformers 4 or 5, and the end tokens of
/// generation_config.json. Refuses whatever would not be computed as transformers does.
ModelConfig read_model_config(const std::filesystem::path& folder);

/// Stands for a vocabulary or a context that nothing states.
inline constexpr int unknown_size = 1 << 24;

/// What a model of any family says of itself, where it does.
struct ModelOutline {
  std::optional<int> vocabulary_size;
  std::optional<int> max_context;
  std::vector<Token> end_tokens;
};

ModelOutline read_outline(const std::filesystem::path& folder);

}  // namespace rollmark
