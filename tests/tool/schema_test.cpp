#include "environment/tools/schema.h"

#include <nlohmann/json.hpp>

#include "support/shared_rows.h"
#include "support/support.h"

namespace rollmark {
namespace {

using testing::HasSubstr;

std::string reason(const char* parameters, const char* arguments) {
  return ArgumentChecker(parse_json(parameters)).validate_arguments(arguments);
}

TEST(Schema, NamesTheArgumentThatDoesNotFit) {
  const char* schema = R"({"required": ["a"], "additionalProperties": false,
      "properties": {"a": {"type": "integer"}, "b": {"type": "array", "items": {"enum": [1, "x"]}},
                     "c": {"anyOf": [{"type": "null"}, {"type": "object", "required": ["d"]}]},
                     "e": {"$ref": "#/$defs/small"}},
      "$defs": {"small": {"maximum": 9}}})";
  EXPECT_EQ(reason(schema, R"({"a": 2.00, "b": [1.0, "x"], "c": null})"), "");
  EXPECT_EQ(reason(schema, R"({"z": 1})"), R"(the argument "a" is missing)");
  EXPECT_EQ(reason(schema, R"({"a": "2"})"), R"(the argument "a" must have the type "integer")");
  EXPECT_EQ(reason(schema, R"({"a": 2.5})"), R"(the argument "a" must have the type "integer")");
  EXPECT_EQ(reason(schema, R"({"a": 1, "b": [1, 2]})"),
            R"(the argument "b[1]" must be one of [1,"x"])");
  EXPECT_THAT(reason(schema, R"({"a": 1, "c": {}})"), HasSubstr(R"("c" must fit one of)"));
  EXPECT_EQ(reason(schema, R"({"a": 1, "z": 1})"), R"(there is no argument "z")");
  EXPECT_THAT(reason(schema, R"({"a": 1, "e": 10})"), HasSubstr("maximum of 9"));
  EXPECT_THAT(reason(schema, R"({"a": 1e999})"), HasSubstr("cannot be read"));
}

TEST(Schema, TakesTheHabitsOfToolSchemas) {
  const char* schema = R"({"type": "dict", "properties": {
      "a": {"type": "any", "required": true}, "type": {"type": "float", "minimum": 0},
      "c": {"type": "string", "enum": ["x"], "nullable": true}}})";
  EXPECT_EQ(reason(schema, R"({"a": [], "type": 1.5, "c": null})"), "");
  EXPECT_THAT(reason(schema, R"({"type": -1})"), HasSubstr("minimum of 0"));
  EXPECT_THAT(reason(schema, R"({"c": "y"})"), HasSubstr("must be one of"));
}

TEST(Schema, LosesNoRuleToAHabit) {
  const char* schema = R"({"$schema": "http://json-schema.org/draft-07/schema#",
      "description": null, "required": ["a", "a"], "properties": {
      "a": {"type": "array", "items": {"type": "any"}, "properties": null},
      "b": {"const": {"type": "any", "c": null}}}})";
  EXPECT_EQ(reason(schema, R"({"a": [1], "b": {"type": "any", "c": null}})"), "");
  EXPECT_EQ(reason(schema, "{}"), R"(the argument "a" is missing)");
  EXPECT_NE(reason(schema, R"({"a": [], "b": {}})"), "");
}

TEST(Schema, IsRefusedIfItIsNotValidOrNotWhole) {
  EXPECT_THAT([] { reason(R"({"properties": {"a": {"minimum": "3"}}})", "{}"); },
              fails_with("/properties/a/minimum"));
  EXPECT_THAT([] { reason(R"({"$ref": "other.json"})", "{}"); }, fails_with("other.json"));
}

TEST(Schema, PassesTheOfficialSuite) {
  REQUIRE_SHARED_DATA();
  int cases = 0;
  for (const Json& row : shared_rows("json/draft2020-12_suite.jsonl", 383)) {
    if (row["needs_remote"]) continue;
    const JsonSchema schema(row["schema"]);
    for (const Json& test : row["tests"]) {
      ++cases;
      EXPECT_EQ(schema.faults_in(dump_json(test["data"])).empty(), test["valid"].get<bool>())
          << row["description"] << ": " << test["description"];
    }
  }
  EXPECT_GT(cases, 1200);
}

}  // namespace
}  // namespace rollmark
