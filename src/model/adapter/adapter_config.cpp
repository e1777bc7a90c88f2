#include "model/adapter/adapter_config.h"

#include <algorithm>
#include <cmath>
#include <regex>
#include <set>

#include "model/settings.h"

namespace rollmark {
namespace {

[[noreturn]] void refuse_adapter_setting(const std::string& key, const Json& value) {
  fail(ErrorCode::model,
       "\"{}\" is {}, and rollmark applies only plain LoRA adapters. Save the result of PEFT's "
       "merge_and_unload() to a new folder, or run the adapter on a server.",
       excerpt(key), excerpt(dump_json(value)));
}

bool is_understood(const std::string& key) {
  static const std::set<std::string> keys{
      // Read in this file.
      "peft_type", "task_type", "auto_mapping", "base_model_name_or_path", "revision", "r",
      "lora_alpha", "rank_pattern", "alpha_pattern", "use_rslora", "modules_to_save",
      "init_lora_weights",
      // These decide which tensors are saved, and all saved tensors are applied.
      "target_modules", "exclude_modules", "layers_to_transform", "layers_pattern", "bias",
      "lora_bias", "ensure_weight_tying",
      // These act only in training, or through a key that is checked.
      "peft_version", "inference_mode", "lora_dropout", "runtime_config", "megatron_core",
      "qalora_group_size", "eva_config", "loftq_config", "corda_config", "astra_config",
      "lora_ga_config"};
  return keys.contains(key);
}

/// PEFT writes every key that it knows, so one from a later release passes while it is off.
void refuse_other_features(const Json& fields) {
  for (const auto& [key, value] : fields.items()) {
    const bool is_off = value.empty() || value == false;
    if (!is_off && !is_understood(key)) refuse_adapter_setting(key, value);
  }
}

/// The others, such as PiSSA, rewrite the base's weights before training.
void refuse_other_initialisations(const Json& fields) {
  const Json method = fields.value("init_lora_weights", Json(true));
  if (method.is_boolean()) return;
  for (const char* harmless : {"gaussian", "eva", "orthogonal", "nora"}) {
    if (method == harmless) return;
  }
  refuse_adapter_setting("init_lora_weights", method);
}

std::string read_classifier(const Settings& settings) {
  const auto task = settings.get<std::string>("task_type", "");
  if (task == "SEQ_CLS") return "ForSequenceClassification";
  if (task == "TOKEN_CLS") return "ForTokenClassification";
  if (task == "CAUSAL_LM" || task == "FEATURE_EXTRACTION") return "";
  if (!task.empty()) settings.refuse("task_type");
  // Without a task, PEFT notes the class that was trained.
  const Settings mapping(settings.get("auto_mapping", Json::object()));
  const auto trained = mapping.get<std::string>("base_model_class", "");
  for (const char* ending : {"ForSequenceClassification", "ForTokenClassification"}) {
    if (trained.ends_with(ending)) return ending;
  }
  return "";
}

std::regex module_pattern(const char* key, const std::string& pattern) {
  constexpr std::size_t most_bytes = 1000;
  // C++ would read Python's \A and \Z as letters.
  const bool is_portable = pattern.find("\\A") == std::string::npos &&
                           pattern.find("\\Z") == std::string::npos && pattern.size() <= most_bytes;
  try {
    if (is_portable) return std::regex(fmt::format(R"((.*\.)?({}))", pattern));
  } catch (const std::regex_error&) {  // NOLINT(bugprone-empty-catch): refused below.
  }
  fail(ErrorCode::model, "\"{}\" has \"{}\", which rollmark cannot read. Write the layers' names.",
       key, excerpt(pattern));
}

/// As in PEFT, the first pattern wins that matches the name's end, from a dot or from its start.
std::function<double(const std::string&)> by_module(const Settings& settings, const char* key,
                                                    double usual) {
  const Json patterns = settings.get(key, Json::object());
  if (!patterns.is_object()) settings.refuse(key);
  std::vector<std::pair<std::regex, double>> rules;
  for (const auto& [pattern, value] : patterns.items()) {
    const std::optional<double> number = number_of(value);
    if (!number) settings.refuse(key);
    rules.emplace_back(module_pattern(key, pattern), *number);
  }
  return [rules = std::move(rules), usual](const std::string& module) {
    for (const auto& [pattern, value] : rules) {
      if (std::regex_match(module, pattern)) return value;
    }
    return usual;
  };
}

AdapterConfig adapter_config_of(const Json& fields) {
  const Settings settings(fields);
  const Json kind = settings.get<Json>("peft_type");
  if (kind != "LORA") refuse_adapter_setting("peft_type", kind);
  refuse_other_features(fields);
  refuse_other_initialisations(fields);
  constexpr double peft_default = 8;
  return {
      .base = settings.get<std::string>("base_model_name_or_path", ""),
      .revision = settings.get<std::string>("revision", ""),
      .classifier = read_classifier(settings),
      .rank_of = by_module(settings, "rank_pattern", settings.positive("r", peft_default)),
      .alpha_of = by_module(settings, "alpha_pattern", settings.get("lora_alpha", peft_default)),
      .is_rank_stabilised = settings.get("use_rslora", false),
      .modules_to_save = settings.get<std::vector<std::string>>("modules_to_save", {})};
}

}  // namespace

float AdapterConfig::scale_of(const std::string& module) const {
  const double rank = rank_of(module);
  return static_cast<float>(alpha_of(module) / (is_rank_stabilised ? std::sqrt(rank) : rank));
}

bool AdapterConfig::has_copy_of(const std::string& module) const {
  return std::ranges::any_of(modules_to_save,
                             [&](const std::string& name) { return module.ends_with(name); });
}

AdapterConfig read_adapter_config(const std::filesystem::path& folder) {
  const auto path = folder / adapter_config_file;
  const Json fields = read_json_object(path);
  return at_place(path.string(), [&] { return adapter_config_of(fields); });
}

}  // namespace rollmark
