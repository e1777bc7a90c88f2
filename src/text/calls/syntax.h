// The forms in which models write tool calls.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "rollout/tool_call.h"

namespace rollmark::calls {

/// Well within what a row of a run folder may have.
inline constexpr std::size_t most_depth = 32;

/// The rest of a turn's text, and the calls read from it so far.
struct Reader {
  std::string_view rest;
  /// The tools' schemas, as a list.
  const Json& tools;
  std::vector<ToolCall> calls{};

  void skip_spaces();
  /// Skips spaces, and then `text` if that comes next.
  bool accept(std::string_view text);
  /// The same, but throws if it does not.
  void expect(std::string_view text);
  /// Takes what comes before the first of these characters, without spaces at its ends.
  std::string take_until(std::string_view ends);

  /// Throws if the name is empty or the arguments are no object.
  void add(std::string name, const Json& arguments, std::string id = "");
  /// gpt-oss and Llama write code for their built-in interpreter with no JSON around it. False if
  /// the text is JSON, or no tool `python` takes `code`.
  bool add_bare_code(std::string_view text);
  /// The `properties` of a tool's schema, or null if no tool has that name.
  const Json* parameters_of(std::string_view name) const;
};

struct Syntax {
  std::string_view name;
  /// Tags that start a call.
  std::vector<std::string_view> openers{};
  /// Whether a call with no tag starts here.
  bool (*starts_bare)(const Reader& reader, bool starts_line) = nullptr;
  /// Reads one or more calls from their start, or throws an Error that is written for the model.
  void (*read)(Reader& reader) = nullptr;
  /// Where a broken call ends. Empty: with the turn.
  std::string_view closer{};
  /// Tags around the calls, which are no part of the turn's content.
  std::vector<std::string_view> wrappers{};
};

/// Those that take fewer texts for a call come first. Harmony has no functions here: it is a form
/// of the whole turn.
std::span<const Syntax> syntaxes();

// json_calls.cpp
void read_hermes(Reader& reader);
void read_granite(Reader& reader);
void read_mistral(Reader& reader);
void read_deepseek(Reader& reader);
bool starts_llama(const Reader& reader, bool starts_line);
void read_llama(Reader& reader);

// tagged_calls.cpp
void read_qwen_xml(Reader& reader);
void read_glm(Reader& reader);
void read_dsml(Reader& reader);

// python_calls.cpp
bool starts_python(const Reader& reader, bool starts_line);
void read_python(Reader& reader);
/// A literal of Python or JSON.
Json read_literal(Reader& reader, std::size_t depth = 0);

}  // namespace rollmark::calls
