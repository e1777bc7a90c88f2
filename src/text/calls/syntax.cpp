#include "text/calls/syntax.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"

namespace rollmark::calls {
namespace {

constexpr std::size_t longest_name = 256;

std::size_t depth_of(const Json& value) {
  if (!value.is_structured()) return 0;
  std::size_t deepest = 0;
  for (const Json& item : value) deepest = std::max(deepest, depth_of(item));
  return deepest + 1;
}

}  // namespace

void Reader::skip_spaces() {
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
}

bool Reader::accept(std::string_view text) {
  const std::string_view before = rest;
  skip_spaces();
  if (consume(rest, text)) return true;
  rest = before;
  return false;
}

void Reader::expect(std::string_view text) {
  if (accept(text)) return;
  skip_spaces();
  if (rest.empty()) fail(ErrorCode::input, "{} is missing", text);
  fail(ErrorCode::input, "expected {} before \"{}\"", text, excerpt(rest, 20));
}

std::string Reader::take_until(std::string_view ends) {
  skip_spaces();
  const std::string_view taken = rest.substr(0, rest.find_first_of(ends));
  rest.remove_prefix(taken.size());
  return std::string(trimmed(taken));
}

void Reader::add(std::string name, const Json& arguments, std::string id) {
  if (name.empty() || name.size() > longest_name) fail(ErrorCode::input, "it names no tool");
  if (!arguments.is_object()) fail(ErrorCode::input, "its arguments are not a JSON object");
  if (depth_of(arguments) > most_depth)
    fail(ErrorCode::input, "its arguments are nested more than {} deep", most_depth);
  calls.push_back(
      {.name = std::move(name), .arguments = dump_json(arguments), .id = std::move(id)});
}

bool Reader::add_bare_code(std::string_view text) {
  const Json* parameters = parameters_of("python");
  const bool is_json = trimmed(text, " \n[").starts_with('{');
  if (is_json || parameters == nullptr || !parameters->contains("code")) return false;
  add("python", {{"code", text}});
  return true;
}

const Json* Reader::parameters_of(std::string_view name) const {
  static const Json none = Json::object();
  static const Json::json_pointer place("/function/parameters/properties");
  for (const Json& tool : tools) {
    if (tool["function"]["name"] == name) return tool.contains(place) ? &tool[place] : &none;
  }
  return nullptr;
}

std::span<const Syntax> syntaxes() {
  static const std::vector<Syntax> all{
      {.name = "gpt-oss"},
      {.name = "hermes", .openers = {"<tool_call>"}, .read = read_hermes, .closer = "</tool_call>"},
      {.name = "qwen-xml",
       .openers = {"<tool_call>", "<function="},
       .read = read_qwen_xml,
       .closer = "</tool_call>"},
      {.name = "glm", .openers = {"<tool_call>"}, .read = read_glm, .closer = "</tool_call>"},
      {.name = "mistral", .openers = {"[TOOL_CALLS]"}, .read = read_mistral},
      {.name = "deepseek",
       .openers = {"<｜tool▁call▁begin｜>"},
       .read = read_deepseek,
       .closer = "<｜tool▁call▁end｜>",
       .wrappers = {"<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>"}},
      {.name = "deepseek-dsml",
       .openers = {"<｜DSML｜invoke", "<｜DSML｜ invoke"},
       .read = read_dsml,
       .closer = "invoke>",
       .wrappers = {"<｜DSML｜function_calls>", "</｜DSML｜function_calls>", "<｜DSML｜tool_calls>",
                    "</｜DSML｜tool_calls>", "<｜DSML｜ calls>", "</｜DSML｜ calls>"}},
      {.name = "granite", .openers = {"<|tool_call|>"}, .read = read_granite},
      {.name = "pythonic",
       .openers = {"<|tool_call_start|>", "<|python_start|>", "<function_calls>"},
       .starts_bare = starts_python,
       .read = read_python,
       .wrappers = {"<|tool_call_end|>", "<|python_end|>", "</function_calls>"}},
      {.name = "llama3",
       .openers = {"<|python_tag|>"},
       .starts_bare = starts_llama,
       .read = read_llama}};
  return all;
}

}  // namespace rollmark::calls
