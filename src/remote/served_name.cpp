#include "remote/served_name.h"

#include <algorithm>
#include <filesystem>
#include <optional>

#include "base/fail.h"
#include "base/strings.h"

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

/// The NAME of OWNER/NAME, in lower case.
std::optional<std::string> name_on_hub(std::string_view source) {
  const std::vector<std::string_view> parts = split(source, '/');
  if (parts.size() != 2 || parts[0].empty() || parts[0].starts_with('.')) return std::nullopt;
  return lowered(parts[1]);
}

/// A path or an alias says nothing about the weights. Two hub names do.
bool serves_another(const ServerFacts& facts, const std::string& wanted) {
  const auto name = name_on_hub(wanted);
  if (!name || facts.base_source.empty() || std::filesystem::is_directory(wanted)) return false;
  return name_on_hub(facts.base_source).value_or(*name) != *name;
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

  const bool may_be_base =
      wanted.has_files && !wanted.is_adapter && !serves_another(facts, wanted.name);
  if (!names_base && may_be_base) return "";
  // A proxy may hide the list. The server then refuses a name that it does not know.
  if (facts.models.empty()) return wanted.name;
  // vLLM may know its only model by a path of its own.
  if (facts.models.size() == 1 && may_be_base) {
    note(fmt::format("The server calls its model {}.", excerpt(facts.models[0], 300)));
    return facts.models[0];
  }
  fail(ErrorCode::usage,
       "--model {}: the server has only {}. Name one of its models, and that model's tokenizer "
       "with --tokenizer.",
       wanted.name, excerpt(joined(facts.models, ", "), 300));
}

}  // namespace rollmark
