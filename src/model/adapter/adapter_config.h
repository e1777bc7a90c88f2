// adapter_config.json, as PEFT writes it.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace rollmark {

inline constexpr const char* adapter_config_file = "adapter_config.json";
inline constexpr const char* adapter_weights_file = "adapter_model.safetensors";

/// A LoRA adapter. A `module` is PEFT's name for a layer, such as model.layers.0.mlp.up_proj.
struct AdapterConfig {
  /// A folder or a hub name.
  std::string base;
  /// Of a base on the hub. It may be empty.
  std::string revision;
  /// How its class in transformers ends, such as ForSequenceClassification, if the adapter makes a
  /// classifier of its base. Otherwise empty.
  std::string classifier;
  std::function<double(const std::string& module)> rank_of;
  std::function<double(const std::string& module)> alpha_of;
  bool is_rank_stabilised = false;
  std::vector<std::string> modules_to_save;

  /// What multiplies the product of the module's two matrices.
  float scale_of(const std::string& module) const;
  /// Whether the adapter trained a copy of the whole module.
  bool has_copy_of(const std::string& module) const;
};

/// Refuses, by name, any other kind of adapter and any setting that would change the numbers.
AdapterConfig read_adapter_config(const std::filesystem::path& folder);

}  // namespace rollmark
