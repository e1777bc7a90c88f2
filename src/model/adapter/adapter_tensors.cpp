#include "model/adapter/adapter_tensors.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/strings.h"

namespace rollmark {
namespace {

bool drop_ending(std::string& name, std::string_view ending) {
  if (!name.ends_with(ending)) return false;
  name.resize(name.size() - ending.size());
  return true;
}

void add_to_module(std::map<std::string, AdaptedModule>& modules, std::string name,
                   const StoredTensor& tensor) {
  if (drop_ending(name, ".lora_A.weight")) {
    modules[name].a = tensor;
  } else if (drop_ending(name, ".lora_B.weight") || drop_ending(name, ".lora_embedding_B")) {
    modules[name].b = tensor;
  } else if (drop_ending(name, ".lora_B.bias")) {
    modules[name].b_bias = tensor;
  } else if (drop_ending(name, ".lora_embedding_A")) {
    modules[name].a = tensor;
    modules[name].is_table = true;
  } else {
    const std::size_t dot = name.rfind('.');
    modules[name.substr(0, dot)].whole[name.substr(dot + 1)] = tensor;
  }
}

/// With bias="all" or saved embeddings, PEFT also writes the insides of the wrapper around a module
/// that was trained whole: the frozen original, which never runs, and the trained tensors again.
bool is_inside_wrapper(const Checkpoint& adapter, const std::string& key) {
  if (key.find(".original_module.") != std::string::npos) return true;
  const std::vector<std::string_view> sides = split(key, ".modules_to_save.");
  if (sides.size() != 2) return false;
  // The adapter's name may come next.
  const std::string_view after_name = sides[1].substr(sides[1].find('.') + 1);
  return adapter.has(fmt::format("{}.{}", sides[0], sides[1])) ||
         adapter.has(fmt::format("{}.{}", sides[0], after_name));
}

}  // namespace

std::map<std::string, AdaptedModule> modules_of(const Checkpoint& adapter) {
  constexpr std::size_t most_name_bytes = 1000;
  std::map<std::string, AdaptedModule> modules;
  for (const auto& [key, tensor] : adapter.tensors()) {
    std::string_view name = key;
    if (!consume(name, "base_model.model.") || name.size() > most_name_bytes) {
      fail(ErrorCode::model, "{} is not a name that PEFT gives. Save it with save_pretrained.",
           excerpt(key, 200));
    }
    if (is_inside_wrapper(adapter, key)) continue;
    add_to_module(modules, replaced(name, ".base_layer.", "."), tensor);
  }
  return modules;
}

std::string_view without_root(std::string_view name) {
  constexpr std::array roots{"model.", "language_model.", "transformer.",
                             "bert.",  "roberta.",        "deberta."};
  const auto drop = [&name](const char* root) { return consume(name, root); };
  while (std::ranges::any_of(roots, drop)) continue;
  return name;
}

bool is_in_tower(std::string_view name) {
  constexpr std::array towers{"vision_",       "visual.",      "audio_",
                              "embed_vision.", "embed_audio.", "multi_modal_projector"};
  const std::string_view rest = without_root(name);
  return std::ranges::any_of(towers, [rest](const char* tower) { return rest.starts_with(tower); });
}

}  // namespace rollmark
