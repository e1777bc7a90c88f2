#include "model/adapter/tied_tables.h"

#include "device/cpu/weights.h"
#include "model/model_tensors.h"

namespace rollmark {
namespace {

bool are_equal_tables(const StoredTensor& first, const StoredTensor& second) {
  if (first.shape != second.shape || first.shape.size() != 2) return false;
  const SavedTensor one = first.saved();
  const SavedTensor other = second.saved();
  std::vector<float> row(one.columns);
  std::vector<float> other_row(one.columns);
  for (int index = 0; index < one.rows; ++index) {
    read_floats(one, index * row.size(), row);
    read_floats(other, index * row.size(), other_row);
    if (row != other_row) return false;
  }
  return true;
}

/// What an adapter does to the two layers.
struct TableChanges {
  std::optional<StoredTensor> shared;
  bool parts_them = false;
};

TableChanges take_table_changes(const AdapterConfig& adapter,
                                std::map<std::string, AdaptedModule>& modules) {
  TableChanges changes;
  for (auto& [name, module] : modules) {
    if (without_root(name) != "embed_tokens" && without_root(name) != "lm_head") continue;
    if (!adapter.has_copy_of(name) && module.whole.contains("weight")) {
      changes.shared = module.whole.at("weight");
      module.whole.erase("weight");
    }
    changes.parts_them |= module.a || !module.whole.empty();
  }
  return changes;
}

}  // namespace

void prepare_tied_tables(const AdapterConfig& adapter,
                         std::map<std::string, AdaptedModule>& modules, ModelConfig& config,
                         Checkpoint& checkpoint) {
  if (!config.tied_embeddings) return;
  auto remaining = modules;
  const TableChanges changes = take_table_changes(adapter, remaining);
  if (!changes.shared && !changes.parts_them) return;

  ModelConfig untied = config;
  untied.tied_embeddings = false;
  const std::string input = decoder_root(checkpoint) + "embed_tokens.weight";
  const std::string output = output_layer_name(untied, checkpoint) + ".weight";
  const auto& saved = checkpoint.tensors();
  if (!saved.contains(input) && !saved.contains(output)) return;
  // transformers does not tie two saved tables that differ.
  const bool has_both = saved.contains(input) && saved.contains(output);
  if (has_both && !are_equal_tables(saved.at(input), saved.at(output))) return;

  const StoredTensor table =
      changes.shared.value_or(saved.at(saved.contains(input) ? input : output));
  modules = std::move(remaining);
  checkpoint.put(input, table);
  checkpoint.remove(output);
  if (!changes.parts_them) return;
  checkpoint.put(output, table);
  config.tied_embeddings = false;
}

}  // namespace rollmark
