#include "environment/tools/schema.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"

namespace rollmark {
namespace {

/// As a model would write it: `items[0].name`.
std::string argument_at(const SchemaFault& fault, const Json& arguments) {
  Json::json_pointer place(fault.place);
  std::string name = fault.member.empty() ? "" : "." + excerpt(fault.member);
  for (; !place.empty(); place.pop_back()) {
    const bool is_item = arguments.at(place.parent_pointer()).is_array();
    name.insert(0, is_item ? fmt::format("[{}]", place.back()) : "." + excerpt(place.back()));
  }
  return name.empty() ? name : name.substr(1);
}

std::string explain(const SchemaFault& fault, const std::string& name, const Json& parameters) {
  if (fault.keyword == "required") return fmt::format("the argument \"{}\" is missing", name);
  if (!fault.member.empty()) return fmt::format("there is no argument \"{}\"", name);
  const std::string subject = name.empty() ? "the call" : fmt::format("the argument \"{}\"", name);
  const std::map<std::string, const char*> demands{
      {"type", "have the type"}, {"enum", "be one of"}, {"anyOf", "fit one of"}};
  const Json::json_pointer rule(fault.rule);
  if (!demands.contains(fault.keyword) || !parameters.contains(rule))
    return fmt::format("{} is not valid: {}", subject, excerpt(fault.message, 300));
  return fmt::format("{} must {} {}", subject, demands.at(fault.keyword),
                     excerpt(dump_json(parameters[rule]), 300));
}

}  // namespace

Json read_schema(std::string_view text) {
  Json schema = at_place("a tool's schema", [&] { return parse_json(text); });
  if (!schema.contains("function")) schema = {{"type", "function"}, {"function", schema}};
  const Json& function = schema["function"];
  const bool has_name = function.contains("name") && function["name"].is_string() &&
                        !trimmed(function["name"].get_ref<const std::string&>()).empty();
  if (!has_name || !function.value("parameters", Json::object()).is_object()) {
    fail(ErrorCode::usage,
         R"(a tool's schema is {}. Write it as {{"type": "function", "function": {{"name": "...", )"
         R"("description": "...", "parameters": {{...}}}}}}.)",
         excerpt(text));
  }
  return schema;
}

ArgumentChecker::ArgumentChecker(const Json& parameters)
    : parameters_(std::make_shared<const Json>(parameters)), schema_(parameters) {}

std::string ArgumentChecker::validate_arguments(const std::string& arguments) const {
  std::vector<SchemaFault> faults;
  try {
    faults = schema_.faults_in(arguments);
  } catch (const Error& error) {
    return fmt::format("the arguments cannot be read: {}", error.what());
  }
  if (faults.empty()) return "";
  // A misspelt name is both missing and unknown, and the first says what to write.
  const auto missing = std::ranges::find(faults, "required", &SchemaFault::keyword);
  const SchemaFault& fault = missing == faults.end() ? faults[0] : *missing;
  return explain(fault, argument_at(fault, parse_json(arguments)), *parameters_);
}

std::string text_function(const char* name, const char* description, const char* argument,
                          const char* argument_description) {
  Json parameters = {{"type", "object"}};
  parameters["properties"][argument] = {{"type", "string"}, {"description", argument_description}};
  parameters["required"] = Json::array({argument});
  const Json function = {{"name", name}, {"description", description}, {"parameters", parameters}};
  return dump_json({{"type", "function"}, {"function", function}});
}

}  // namespace rollmark
