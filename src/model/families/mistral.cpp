#include "model/families/llama.h"

namespace rollmark {

ModelConfig read_mistral(const Settings& settings) {
  return read_llama_variant(settings,
                            {.max_context = 131072, .kv_heads = 8, .first_sliding_layer = 0});
}

}  // namespace rollmark
