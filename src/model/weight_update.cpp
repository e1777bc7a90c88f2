#include "model/weight_update.h"

#include <fmt/ranges.h>

#include "base/fail.h"
#include "base/strings.h"

namespace rollmark {
namespace {

constexpr const char* input_table = "model.embed_tokens.weight";
constexpr const char* output_table = "lm_head.weight";

/// A decoder that was saved without its head has no prefix.
std::string saved_name(const Checkpoint& saved, std::string_view name) {
  if (!saved.has("model.norm.weight")) consume(name, "model.");
  return std::string(name);
}

Shape expected_shape(const Checkpoint& saved, const ModelConfig& config, const std::string& name) {
  if (name == input_table || name == output_table)
    return {config.vocabulary_size, config.hidden_size};
  if (saved.has(saved_name(saved, name))) return saved.shape_of(saved_name(saved, name));
  fail(ErrorCode::model,
       "The model has no tensor \"{}\". Use the names of named_parameters(), such as {}, with any "
       "adapter merged.",
       excerpt(name, 200), input_table);
}

}  // namespace

Checkpoint updated(Checkpoint saved, const ModelConfig& config, const WeightUpdate& update) {
  if (update.empty()) fail(ErrorCode::usage, "The update has no tensors. Give at least one.");
  for (const auto& [name, tensor] : update) {
    if (const Shape shape = expected_shape(saved, config, name); tensor.shape != shape) {
      fail(ErrorCode::model,
           "{} has the shape {}, and the model's has {}. Give whole tensors of the same model.",
           name, tensor.shape, shape);
    }
    saved.put(saved_name(saved, name), tensor);
  }
  // A tied table goes by either name, so the saved one must not stay behind under the other.
  if (config.tied_embeddings && update.contains(input_table) != update.contains(output_table))
    saved.remove(saved_name(saved, update.contains(input_table) ? output_table : input_table));
  return saved;
}

std::set<std::string> names_replaced(const std::set<std::string>& earlier,
                                     const WeightUpdate& update, const ModelConfig& config) {
  std::set<std::string> names;
  for (const auto& [name, tensor] : update)
    names.insert(config.tied_embeddings && name == output_table ? input_table : name);
  for (const std::string& name : earlier) {
    if (names.contains(name)) continue;
    fail(ErrorCode::usage,
         "The update lacks {}, which an earlier one changed. Give all the tensors that differ from "
         "the saved model in one call.",
         name);
  }
  return names;
}

}  // namespace rollmark
