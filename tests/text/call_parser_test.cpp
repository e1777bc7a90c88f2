#include "text/calls/call_parser.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <nlohmann/json.hpp>

#include "support/support.h"

namespace rollmark {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;

const Json tools = parse_json(R"([{"function": {"name": "f", "parameters": {"properties": {
    "s": {"type": "string"}, "n": {"type": "number"}, "o": {"type": ["string", "null"]}}}}},
    {"function": {"name": "python", "parameters": {"properties": {"code": {}}}}}])");

/// Each as its name and arguments, or as "broken" and why.
std::vector<std::string> calls_in(std::string_view form, std::string_view text,
                                  std::string_view before = "", bool reads_reasoning = false) {
  std::vector<std::string> calls;
  for (const ToolCall& call : CallParser(form, tools, reads_reasoning).parse(text, before).calls)
    calls.push_back(call.fault.empty() ? call.name + call.arguments : "broken: " + call.fault);
  return calls;
}

const std::string one = R"(<tool_call>{"name": "f", "arguments": {"n": 1}}</tool_call>)";

TEST(CallParser, ReadsEachFormsVariants) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"hermes", "So:\n" + one + "\n<tool_call>\n{\"name\": \"g\"}"},
      {"hermes", R"(<tool_call>[{"name":"f","arguments":"{\"n\":1}"},{"name":"g"}]</tool_call>)"},
      {"qwen-xml",
       "<tool_call>\n<function=f>\n<parameter=n>\n1\n</parameter>\n</function>\n</tool_call>"
       "<function=g></function>"},
      {"glm",
       "<tool_call>f\n<arg_key>n</arg_key>\n<arg_value>1</arg_value>\n</tool_call>"
       "<tool_call>g</tool_call>"},
      {"mistral", R"([TOOL_CALLS][{"name": "f", "arguments": {"n": 1}}, {"name": "g"}])"},
      {"mistral", R"([TOOL_CALLS]f[CALL_ID]abcdefghi[ARGS]{"n": 1}[TOOL_CALLS]g[ARGS]{})"},
      {"deepseek",
       "<｜tool▁call▁begin｜>function<｜tool▁sep｜>f\n```json\n{\"n\": 1}\n```<｜tool▁call▁end｜>"
       "<｜tool▁call▁begin｜>g<｜tool▁sep｜>{}<｜tool▁call▁end｜><｜tool▁calls▁end｜>"},
      {"deepseek-dsml",
       "<｜DSML｜invoke name=\"f\">\n<｜DSML｜parameter name=\"n\" string=\"false\">1"
       "</｜DSML｜parameter>\n</｜DSML｜invoke><｜DSML｜ invoke name=\"g\"></｜DSML｜ invoke>"},
      {"granite", R"(<|tool_call|>[{"name": "f", "arguments": {"n": 1}}, {"name": "g"}])"},
      {"llama3",
       R"(<|python_tag|>{"name": "f", "parameters": {"n": 1}}; {"name": "g", "parameters": {}})"},
      {"pythonic", "<|tool_call_start|>[f(n=1), g()]<|tool_call_end|>"},
      {"pythonic", "I call\n[f(n = +1,), g(),]"},
      {"gpt-oss",
       "<|channel|>analysis<|message|>Use to=functions.h<|end|><|start|>assistant<|channel|>"
       "commentary to=functions.f <|constrain|>json<|message|>{\"n\": 1}<|call|>"
       "<|start|>assistant to=functions.g<|channel|>commentary json<|message|>{}"}};
  for (const auto& [form, text] : cases)
    EXPECT_THAT(calls_in(form, text), ElementsAre(R"(f{"n":1})", "g{}")) << text;
}

TEST(CallParser, TagsInsideArgumentsAreText) {
  EXPECT_THAT(
      calls_in(
          "hermes",
          R"(<tool_call>{"name":"f","arguments":{"s":"\"}</tool_call></think>"}}</tool_call>)"),
      ElementsAre(R"(f{"s":"\"}</tool_call></think>"})"));
  EXPECT_THAT(calls_in("qwen-xml",
                       "<function=f><parameter=s>\n  '</parameter>'\n\n</parameter></function>"),
              ElementsAre(R"(f{"s":"  '</parameter>'\n"})"));
}

TEST(CallParser, TheSchemaTypesABareValue) {
  const auto value = [](const std::string& key, const std::string& text) {
    return calls_in("glm", "<tool_call>f<arg_key>" + key + "</arg_key><arg_value>" + text +
                               "</arg_value></tool_call>")
        .at(0);
  };
  EXPECT_EQ(value("s", "42"), R"(f{"s":"42"})");
  EXPECT_EQ(value("s", "null"), R"(f{"s":"null"})");
  EXPECT_EQ(value("o", "None"), R"(f{"o":null})");
  EXPECT_EQ(value("n", "1.50"), R"(f{"n":1.50})");
  EXPECT_EQ(value("n", "1 or 2"), R"(f{"n":"1 or 2"})");
  EXPECT_EQ(value("x", R"({"a": [True, null]})"), R"(f{"x":{"a":[true,null]}})");
}

TEST(CallParser, ReadsPythonsLiterals) {
  EXPECT_THAT(calls_in("pythonic",
                       R"x([f('a\'\n\x41\U0001F99C\d', .5, o=(r'\n', """q"q""", {1: -1_000}))])x"),
              ElementsAre(R"(f{"s":"a'\nA🦜\\d","n":0.5,"o":["\\n","q\"q",{"1":-1000}]})"));
}

TEST(CallParser, ReadsCodeAsModelsWereTaughtToWriteIt) {
  const auto expected = ElementsAre(R"x(python{"code":"print(['a', ('b')], end='')"})x");
  const std::string code = "print(['a', ('b')], end='')";
  EXPECT_THAT(calls_in("pythonic", "<|tool_call_start|>[python(code='" + code + "')]"), expected);
  EXPECT_THAT(calls_in("llama3", "<|python_tag|>" + code), expected);
  EXPECT_THAT(calls_in("gpt-oss", "<|channel|>analysis to=python code<|message|>" + code),
              expected);
}

TEST(CallParser, AnAnswerIsNoCall) {
  EXPECT_THAT(calls_in("pythonic", "[sqrt(2), 3] or [1, 2] or [link](url)"), IsEmpty());
  EXPECT_THAT(calls_in("llama3", R"({"name": "Ada", "age": 36} \boxed{"name"})"), IsEmpty());
  EXPECT_THAT(calls_in("llama3", R"(It is {"name": "Bob", "arguments": []}.)"), IsEmpty());
  const ParsedTurn turn = CallParser("gpt-oss", tools, false)
                              .parse(
                                  "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant"
                                  "<|channel|>final<|message|>42");
  EXPECT_EQ(turn.reasoning + "|" + turn.content, "Hm.|42");
}

TEST(CallParser, ABrokenCallKeepsItsPlaceAndItsText) {
  const std::string broken = R"(<tool_call>{"name": "f", "arguments": {"s": "open}}</tool_call>)";
  EXPECT_THAT(calls_in("hermes", broken + one), ElementsAre(StartsWith("broken"), R"(f{"n":1})"));
  EXPECT_EQ(CallParser("hermes", tools, false).parse("a" + broken + one + "b").content,
            "a" + broken + "b");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"hermes", R"(<tool_call>{"arguments": {}}</tool_call>)"},
      {"hermes", R"(<tool_call>{"name": "f", "arguments": [1]}</tool_call>)"},
      {"hermes", R"(<tool_call>{"name": "f", "arguments": {"s": )" + std::string(40, '[') +
                     std::string(40, ']') + "}}"},
      {"qwen-xml", one},
      {"qwen-xml", "<function=f>\n<parameter=s>\na\n<parameter=n>\n1\n</parameter>\n</function>"},
      {"glm", "<tool_call>f<arg_key>s</arg_key><arg_value>a</tool_call>"},
      {"mistral", "[TOOL_CALLS]"},
      {"llama3", R"({"name": "f", "parameters": {"n": }})"},
      {"pythonic", "[f(n=1 + 1)]"},
      {"pythonic", "[f(n=" + std::string(100'000, '[')},
      {"gpt-oss", " to=functions.f<|message|>{"}};
  for (const auto& [form, text] : cases)
    EXPECT_THAT(calls_in(form, text), ElementsAre(StartsWith("broken"))) << text.substr(0, 80);
}

TEST(CallParser, ReasoningHoldsNoCallUnlessAsked) {
  EXPECT_THAT(calls_in("hermes", "<think>" + one + "</think>" + one), testing::SizeIs(1));
  EXPECT_THAT(calls_in("hermes", one + "</think>" + one), testing::SizeIs(1));
  EXPECT_THAT(calls_in("hermes", "<think>" + one), IsEmpty());
  EXPECT_THAT(calls_in("hermes", one, "assistant\n<think>\n"), IsEmpty());
  EXPECT_THAT(calls_in("hermes", one, "<think>\n\n</think>\n\n"), testing::SizeIs(1));
  EXPECT_THAT(calls_in("hermes", one + "</think>" + one, "<think>", true), testing::SizeIs(2));
}

TEST(CallParser, CallsPastTheLimitBecomeOneError) {
  std::string text;
  for (int i = 0; i < 500; ++i) text += one;
  const auto calls = calls_in("hermes", text);
  EXPECT_EQ(calls.size(), 65);
  EXPECT_THAT(calls.back(), testing::HasSubstr("may have 64 calls"));
}

RC_GTEST_PROP(CallParser, AnyTextGivesCallsWithObjectsOrFaults, ()) {
  const std::vector<std::string> pieces{"<tool_call>",
                                        "</tool_call>",
                                        "<function=f>",
                                        "</function>",
                                        "<parameter=s>",
                                        "</parameter>",
                                        "<arg_key>",
                                        "</arg_key>",
                                        "<arg_value>",
                                        "</arg_value>",
                                        "[TOOL_CALLS]",
                                        "<think>",
                                        "</think>",
                                        "<|tool_call_start|>",
                                        "<｜tool▁call▁begin｜>",
                                        "<｜tool▁sep｜>",
                                        "<|message|>",
                                        "to=",
                                        "{\"name\":",
                                        "\"f\"",
                                        ",\"arguments\":",
                                        "{",
                                        "}",
                                        "[",
                                        "]",
                                        "f(",
                                        ")",
                                        "s=",
                                        "'",
                                        "\"",
                                        "\\",
                                        "x",
                                        "U",
                                        "1",
                                        "\n",
                                        "é"};
  std::string text;
  for (const auto& piece :
       *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pieces)))
    text += piece;
  for (const std::string_view form : CallParser::names()) {
    for (const ToolCall& call : CallParser(form, tools, false).parse(text).calls) {
      RC_ASSERT(parse_json(call.arguments).is_object());
      RC_ASSERT(!call.name.empty() || !call.fault.empty());
    }
  }
}

}  // namespace
}  // namespace rollmark
