// What the tensors in an adapter's file mean.
#pragma once

#include <optional>

#include "model/checkpoint.h"

namespace rollmark {

/// What an adapter has saved for one layer.
struct AdaptedModule {
  /// These replace the base's parameters of the same names, such as "weight".
  std::map<std::string, StoredTensor> whole;
  std::optional<StoredTensor> a;
  std::optional<StoredTensor> b;
  std::optional<StoredTensor> b_bias;
  /// A and B are those of an embedding.
  bool is_table = false;
};

/// By PEFT's names for the layers.
std::map<std::string, AdaptedModule> modules_of(const Checkpoint& adapter);

/// Without the leading parts that differ between a model's classes, and between memory and disk.
/// Both model.language_model.norm and language_model.model.norm become norm.
std::string_view without_root(std::string_view name);

/// Whether the name is in a part that reads images or sound, which a text never passes through.
bool is_in_tower(std::string_view name);

}  // namespace rollmark
