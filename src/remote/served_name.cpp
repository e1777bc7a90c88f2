#include "remote/served_name.h"

#include <algorithm>
#include <filesystem>
#include <optional>

#include "core/fail.h"
#include "core/strings.h"

namespace rollmark {
namespace {

std::optional<std::string> adapter_of(const ServerFacts& facts, const std::string& wanted) {
  if (facts.adapters.contains(wanted)) return wanted;
  for (const auto& [name, source] : facts.adapters) {
    std::error_code ignored;
    if (source == wanted || std::filesystem::equivalent(source, wanted, ignored)) return name;
  }
  return std::nullopt;
}

}  // namespace

std::string name_on_server(ServerKind kind, const ServerFacts& facts, const WantedModel& wanted,
                           const std::function<void(const std::string&)>& note) {
  if (kind == ServerKind::llama) return "";
  // SGLang is told only of an adapter, and samples its base model otherwise.
  const bool names_base = kind == ServerKind::vllm;
  if (std::ranges::count(facts.models, wanted.name) > 0)
    return names_base || facts.adapters.contains(wanted.name) ? wanted.name : "";
  if (const auto adapter = adapter_of(facts, wanted.name)) return *adapter;

  const bool is_whole_model = wanted.has_files && !wanted.is_adapter;
  if (!names_base && is_whole_model) return "";
  // A proxy may hide the list. The server then refuses a name that it does not know.
  if (facts.models.empty()) return wanted.name;
  // vLLM may know its only model by a path of its own.
  if (facts.models.size() == 1 && is_whole_model) {
    note(fmt::format("The server calls its model {}.", excerpt(facts.models[0], 300)));
    return facts.models[0];
  }
  fail(ErrorCode::usage,
       "--model {}: the server has only {}. Name one of its models, and that model's tokenizer "
       "with --tokenizer.",
       wanted.name, excerpt(joined(facts.models, ", "), 300));
}

}  // namespace rollmark
