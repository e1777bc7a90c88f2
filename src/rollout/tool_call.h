#pragma once

#include <string>

namespace rollmark {

/// In one turn. Further calls are answered, but not run.
inline constexpr std::size_t most_calls = 64;

/// A call as the model wrote it.
struct ToolCall {
  std::string name{};
  /// A JSON object.
  std::string arguments = "{}";
  /// Empty unless the model wrote one.
  std::string id{};
  /// Why it cannot be read. Empty for a call that can.
  std::string fault{};
};

}  // namespace rollmark
