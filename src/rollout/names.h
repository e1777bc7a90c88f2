// The names by which enumerations appear in options and files.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "rollmark/config.h"
#include "rollmark/trajectory.h"

namespace rollmark {

template <std::size_t Count>
using Names = std::array<std::string_view, Count>;

// Each list is in the order of its enumeration.
constexpr Names<4> names_of(Dtype /*kind*/) { return {"f32", "bf16", "f16", "int8"}; }
constexpr Names<3> names_of(LogprobKind /*kind*/) { return {"raw", "tempered", "processed"}; }
constexpr Names<3> names_of(AdvantageKind /*kind*/) { return {"grpo", "dr-grpo", "rloo"}; }
constexpr Names<4> names_of(ServerKind /*kind*/) { return {"vllm", "sglang", "llama", "openai"}; }
constexpr Names<4> names_of(Aggregate /*kind*/) { return {"min", "last", "prod", "mean"}; }
constexpr Names<3> names_of(CalibrationMethod /*kind*/) {
  return {"temperature", "platt", "isotonic"};
}
constexpr Names<7> names_of(ExportFormat /*kind*/) {
  return {"sft", "preference", "stepwise", "apo", "verl", "csv", "problems"};
}
constexpr Names<2> names_of(HeadPooling /*kind*/) { return {"last", "mean"}; }
constexpr Names<2> names_of(KeptGroups /*kind*/) { return {"all", "mixed"}; }
constexpr Names<2> names_of(Drafting /*kind*/) { return {"auto", "off"}; }
constexpr Names<6> names_of(FinishReason /*kind*/) {
  return {"stop", "length", "error", "tool_calls", "done", "max_turns"};
}
constexpr Names<6> names_of(CallStatus /*kind*/) {
  return {"ok", "malformed", "unknown_tool", "bad_arguments", "timeout", "error"};
}
constexpr Names<4> names_of(ScoreStatus /*kind*/) {
  return {"ok", "no_answer", "undecided", "error"};
}

template <typename Enum>
std::string name_of(Enum value) {
  return std::string(names_of(value)[static_cast<std::size_t>(value)]);
}

template <typename Enum>
std::optional<Enum> from_name(std::string_view name) {
  const auto names = names_of(Enum{});
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

}  // namespace rollmark
