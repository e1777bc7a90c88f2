#include "model/model_tensors.h"

#include "base/fail.h"

namespace rollmark {

void refuse_more_layers(int layers) {
  fail(ErrorCode::model,
       "The weights have more layers than the {} of config.json. Use the config.json and the "
       "weights of one save.",
       layers);
}

// A decoder saved without its head has no prefix, and Starling-RM has its own.
std::string decoder_root(const Checkpoint& checkpoint) {
  if (checkpoint.has("transformer.norm.weight")) return "transformer.";
  return checkpoint.has("norm.weight") ? "" : "model.";
}

// Either name may hold a tied table. Where both exist, transformers does not tie them either.
std::string output_layer_name(const ModelConfig& config, const Checkpoint& checkpoint) {
  const bool is_shared = config.tied_embeddings && !checkpoint.has("lm_head.weight");
  return is_shared ? decoder_root(checkpoint) + "embed_tokens" : "lm_head";
}

}  // namespace rollmark
