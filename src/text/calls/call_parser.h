#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "rollout/tool_call.h"

namespace rollmark {

namespace calls {
struct Syntax;
}

/// One turn of the assistant, taken apart.
struct ParsedTurn {
  /// All but the calls that could be read.
  std::string content;
  /// The content without the broken calls either, so that no grader finds an answer in one.
  std::string answer;
  /// Only in a form that has channels. Any other leaves its reasoning in the content.
  std::string reasoning;
  /// In order, broken ones included.
  std::vector<ToolCall> calls;
  bool has_channels = false;
};

/// Finds the tool calls in a turn's text, in which special tokens are spelled out. Thread-safe.
class CallParser {
 public:
  /// `tools` is the list of their schemas. Throws if no form has that name.
  CallParser(std::string_view name, const Json& tools, bool reads_reasoning);

  /// In the order in which to try them on a text of unknown form.
  static std::vector<std::string_view> names();
  static void check_name(std::string_view name);

  std::string_view name() const;
  /// Whether a text, such as a system prompt, spells a tag that starts a call of this form.
  bool is_mentioned_in(std::string_view text) const;

  /// `before` is the end of what precedes the turn, where a template may have opened the
  /// reasoning. A turn with too many calls gets a broken one in place of the rest.
  ParsedTurn parse(std::string_view text, std::string_view before = "") const;

 private:
  const calls::Syntax* syntax_;
  std::shared_ptr<const Json> tools_;
  bool reads_reasoning_;
};

}  // namespace rollmark
