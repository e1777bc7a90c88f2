#include "model/weight_update.h"

#include <fmt/ranges.h>

#include "base/fail.h"
#include "base/strings.h"
#include "model/adapter/adapter_tensors.h"
#include "model/model_tensors.h"

namespace rollmark {
namespace {

constexpr const char* input_table = "model.embed_tokens.weight";
constexpr const char* output_table = "lm_head.weight";

/// A trainer's names start otherwise than the saved ones, in a decoder that was saved without its
/// head or as part of a model that sees images.
std::string saved_name(const Checkpoint& saved, std::string_view name) {
  if (name == output_table && saved.has("language_model.lm_head.weight"))
    return "language_model.lm_head.weight";
  if (!consume(name, "model.")) return std::string(name);
  return decoder_root(saved) + std::string(name);
}

/// transformers holds all experts in two tensors, and saves each by itself. Empty for other names.
Shape shape_of_experts(const Checkpoint& saved, const std::string& name) {
  const std::size_t end = name.rfind("experts.");
  const std::string block = name.substr(0, end);
  const Shape router = saved.shape_of(block + "gate.weight");
  const Shape one = saved.shape_of(block + "experts.0.up_proj.weight");
  if (end == std::string::npos || router.size() != 2 || one.size() != 2) return {};
  if (name.ends_with("experts.gate_up_proj")) return {router[0], 2 * one[0], one[1]};
  return name.ends_with("experts.down_proj") ? Shape{router[0], one[1], one[0]} : Shape();
}

Shape expected_shape(const Checkpoint& saved, const ModelConfig& config, const std::string& name) {
  if (name == input_table || name == output_table)
    return {config.vocabulary_size, config.hidden_size};
  if (saved.has(saved_name(saved, name))) return saved.shape_of(saved_name(saved, name));
  if (Shape shape = shape_of_experts(saved, saved_name(saved, name)); !shape.empty()) return shape;
  fail(ErrorCode::model,
       "The model has no tensor \"{}\". Use the names of named_parameters(), such as {}, with any "
       "adapter merged.",
       excerpt(name, 200), input_table);
}

/// The text model's tensors, by the names that they have where it stands alone.
WeightUpdate of_text_model(const WeightUpdate& update) {
  WeightUpdate own;
  for (const auto& [name, tensor] : update) {
    if (!is_in_tower(without_root(name)))
      own.emplace(replaced(name, "model.language_model.", "model."), tensor);
  }
  return own;
}

}  // namespace

Checkpoint updated(Checkpoint saved, const ModelConfig& config, const WeightUpdate& update) {
  const WeightUpdate own = of_text_model(update);
  if (own.empty()) fail(ErrorCode::usage, "The update has no tensors. Give at least one.");
  for (const auto& [name, tensor] : own) {
    if (const Shape shape = expected_shape(saved, config, name); tensor.shape != shape) {
      fail(ErrorCode::model,
           "{} has the shape {}, and the model's has {}. Give whole tensors of the same model.",
           name, tensor.shape, shape);
    }
    saved.put(saved_name(saved, name), tensor);
  }
  // A tied table goes by either name, so the saved one must not stay behind under the other.
  if (config.tied_embeddings && own.contains(input_table) != own.contains(output_table))
    saved.remove(saved_name(saved, own.contains(input_table) ? output_table : input_table));
  return saved;
}

std::set<std::string> names_replaced(const std::set<std::string>& earlier,
                                     const WeightUpdate& update, const ModelConfig& config) {
  std::set<std::string> names;
  for (const auto& [name, tensor] : of_text_model(update))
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
