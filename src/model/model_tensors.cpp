#include "model/model_tensors.h"

#include "base/fail.h"

namespace rollmark {

SavedTensor Module::flattened(const std::string& name, const Shape& shape) const {
  SavedTensor tensor = checkpoint.tensor(prefix + name, shape).saved();
  for (std::size_t i = 1; i + 1 < shape.size(); ++i) tensor.rows *= static_cast<int>(shape[i]);
  return tensor;
}

void refuse_more_layers(int layers) {
  fail(ErrorCode::model,
       "The weights have more layers than the {} of config.json. Use the config.json and the "
       "weights of one save.",
       layers);
}

// A decoder saved without its head has no prefix. Starling-RM has its own, and so have the models
// that also see images.
std::string decoder_root(const Checkpoint& checkpoint) {
  for (const std::string root :
       {"transformer.", "", "model.language_model.", "language_model.model.", "language_model.",
        "model.language_model.model."}) {
    if (checkpoint.has(root + "norm.weight")) return root;
  }
  return "model.";
}

// Either name may hold a tied table. Where both exist, transformers does not tie them either.
std::string output_layer_name(const ModelConfig& config, const Checkpoint& checkpoint) {
  if (checkpoint.has("language_model.lm_head.weight")) return "language_model.lm_head";
  const bool is_shared = config.tied_embeddings && !checkpoint.has("lm_head.weight");
  return is_shared ? decoder_root(checkpoint) + "embed_tokens" : "lm_head";
}

}  // namespace rollmark
