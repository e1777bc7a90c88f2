#include "model/adapter/apply_adapter.h"

#include <fmt/ranges.h>

#include "base/fail.h"
#include "base/strings.h"
#include "model/adapter/adapter_tensors.h"
#include "model/adapter/low_rank.h"
#include "model/adapter/tied_tables.h"

namespace rollmark {
namespace {

constexpr std::string_view wrong_base =
    "Check that base_model_name_or_path in adapter_config.json names the model it was trained on.";

bool is_input_table(std::string_view name) {
  return without_root(name) == "embed_tokens.weight" ||
         without_root(name) == "embeddings.word_embeddings.weight";
}

bool is_output_table(std::string_view name) { return without_root(name) == "lm_head.weight"; }

/// Puts an adapter's modules into the checkpoint of its base.
class ModuleMerger {
 public:
  ModuleMerger(const AdapterConfig& adapter, Checkpoint& checkpoint)
      : adapter_(adapter), checkpoint_(checkpoint) {
    for (const auto& [name, tensor] : checkpoint.tensors()) {
      saved_names_.emplace(without_root(name), name);
      has_tower_ |= is_in_tower(name);
    }
  }

  void merge(const std::string& name, const AdaptedModule& module) {
    if (has_tower_ && is_in_tower(name)) return;
    for (const auto& [parameter, tensor] : module.whole) replace(name, parameter, tensor);
    if (module.a || module.b || module.b_bias) add_low_rank(name, module);
    if (module.b_bias) add_bias(name, *module.b_bias);
  }

 private:
  std::string saved_name(const std::string& name) const {
    if (checkpoint_.has(name)) return name;
    const auto found = saved_names_.find(std::string(without_root(name)));
    if (found != saved_names_.end()) return found->second;
    fail(ErrorCode::model, "it changes {}, which the base model lacks. {}", excerpt(name, 200),
         wrong_base);
  }

  static void require_shape(const std::string& name, const Shape& found, const Shape& wanted) {
    if (found == wanted) return;
    fail(ErrorCode::model, "{} has the shape {}, but the base model calls for {}. {}", name, found,
         wanted, wrong_base);
  }

  /// A head is new, or may have another number of labels than the base's.
  bool is_head(const std::string& module) const {
    return !adapter_.classifier.empty() && (module == "score" || module == "classifier");
  }

  void replace(const std::string& module, const std::string& parameter,
               const StoredTensor& tensor) {
    const std::string name = module + "." + parameter;
    if (is_head(module) && (parameter == "weight" || parameter == "bias")) {
      checkpoint_.put(name, tensor);
      return;
    }
    const std::string target = saved_name(name);
    Shape wanted = checkpoint_.shape_of(target);
    const bool may_be_resized = is_input_table(name) || is_output_table(name);
    if (may_be_resized && wanted.size() == 2 && tensor.shape.size() == 2)
      wanted[0] = tensor.shape[0];
    require_shape(name, tensor.shape, wanted);
    checkpoint_.put(target, tensor);
  }

  std::int64_t checked_rank(const std::string& name, const AdaptedModule& module) const {
    if (!module.a || !module.b) {
      fail(ErrorCode::model, "it lacks lora_{} of {}. Save the adapter again.",
           module.a ? "B" : "A", name);
    }
    const Shape& shape = module.a->shape;
    const double rank = adapter_.rank_of(name);
    if (shape.size() == 2 && rank >= 1 && static_cast<double>(shape[0]) == rank) return shape[0];
    fail(ErrorCode::model,
         "lora_A of {} has the shape {}, but adapter_config.json gives it the rank {}. Use the "
         "config and the weights of one save.",
         name, shape, rank);
  }

  void add_low_rank(const std::string& name, const AdaptedModule& module) {
    const std::int64_t rank = checked_rank(name, module);
    const std::string target = saved_name(name + ".weight");
    const StoredTensor& weight = checkpoint_.tensors().at(target);
    if (weight.shape.size() != 2)
      fail(ErrorCode::model, "{} is not a matrix, so it can have no LoRA. {}", target, wrong_base);
    const std::int64_t inputs = weight.shape[module.is_table ? 0 : 1];
    const std::int64_t outputs = weight.shape[module.is_table ? 1 : 0];
    require_shape("lora_A of " + name, module.a->shape, {rank, inputs});
    require_shape("lora_B of " + name, module.b->shape, {outputs, rank});
    const auto sum = module.is_table ? table_with_low_rank : with_low_rank;
    checkpoint_.put(target, sum(weight, *module.a, *module.b, adapter_.scale_of(name)));
  }

  void add_bias(const std::string& name, const StoredTensor& added) {
    std::string target = saved_name(name + ".weight");
    target.replace(target.rfind('.'), std::string::npos, ".bias");
    if (!checkpoint_.has(target)) {
      fail(ErrorCode::model,
           "\"lora_bias\" gives {} a bias, and the base model has none there to merge it into. "
           "Train the adapter without lora_bias.",
           name);
    }
    const StoredTensor& bias = checkpoint_.tensors().at(target);
    require_shape("the bias of lora_B of " + name, added.shape, bias.shape);
    checkpoint_.put(target, with_added_bias(bias, added, adapter_.scale_of(name)));
  }

  const AdapterConfig& adapter_;
  Checkpoint& checkpoint_;
  /// By `without_root`.
  std::map<std::string, std::string> saved_names_;
  bool has_tower_ = false;
};

std::int64_t table_rows(const Checkpoint& checkpoint, bool (*is_it)(std::string_view)) {
  for (const auto& [name, tensor] : checkpoint.tensors()) {
    if (is_it(name) && tensor.shape.size() == 2) return tensor.shape[0];
  }
  return 0;
}

void resize_vocabulary(const Checkpoint& checkpoint, ModelConfig& config) {
  constexpr std::int64_t most_tokens = 1 << 22;
  const std::int64_t inputs = table_rows(checkpoint, is_input_table);
  const std::int64_t outputs = config.writes_text ? table_rows(checkpoint, is_output_table) : 0;
  if (inputs < 1 || inputs > most_tokens || (outputs != 0 && outputs != inputs)) {
    fail(ErrorCode::model,
         "it resizes the embedding to {} tokens, and the output layer has {}. Save it with both "
         "embed_tokens and lm_head in modules_to_save.",
         inputs, outputs);
  }
  config.vocabulary_size = static_cast<int>(inputs);
}

/// A BERT that was saved without a head has no prefix, and a classifier's pooler has one.
void name_pooler_as_in_classifier(Checkpoint& checkpoint) {
  for (const std::string name : {"pooler.dense.weight", "pooler.dense.bias"}) {
    if (checkpoint.has(name)) checkpoint.put("bert." + name, checkpoint.tensors().at(name));
  }
}

}  // namespace

void apply_adapter(const AdapterConfig& adapter, const std::filesystem::path& weights,
                   ModelConfig& config, Checkpoint& checkpoint) {
  const Checkpoint saved({weights});
  checkpoint.watch_files_of(saved);
  at_place(weights.string(), [&] {
    std::map<std::string, AdaptedModule> modules = modules_of(saved);
    if (modules.empty()) fail(ErrorCode::model, "it has no tensors. Save the adapter again.");
    const std::int64_t tokens = table_rows(checkpoint, is_input_table);
    prepare_tied_tables(adapter, modules, config, checkpoint);
    ModuleMerger merger(adapter, checkpoint);
    for (const auto& [name, module] : modules) merger.merge(name, module);
    if (table_rows(checkpoint, is_input_table) != tokens) resize_vocabulary(checkpoint, config);
  });
  if (!adapter.classifier.empty()) name_pooler_as_in_classifier(checkpoint);
}

}  // namespace rollmark
