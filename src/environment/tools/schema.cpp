#include "environment/tools/schema.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"

namespace rollmark {
namespace {

std::optional<double> number_in(const Json& value) {
  if (is_long_number(value)) return number_of(value).value_or(HUGE_VAL);
  return value.is_number() ? number_of(value) : std::nullopt;
}

bool has_type(const Json& value, const Json& type) {
  const std::optional<double> number = number_in(value);
  if (type == "number") return number.has_value();
  if (type == "integer") return number && *number == std::floor(*number);
  for (const char* name : {"string", "boolean", "array", "object", "null"}) {
    if (type == name) return std::string_view(value.type_name()) == name;
  }
  // A type that JSON Schema lacks, such as "any", rules nothing out.
  return true;
}

bool is_same(const Json& value, const Json& other) {
  return number_in(value) ? number_in(value) == number_in(other) : value == other;
}

std::string misfit_at(const Json& value, const Json& schema, const std::string& place);

std::string misfit_of_members(const Json& object, const Json& schema, const std::string& place) {
  const auto place_of = [&](const std::string& key) {
    return place.empty() ? excerpt(key) : fmt::format("{}.{}", place, excerpt(key));
  };
  for (const Json& key : schema.value("required", Json())) {
    if (key.is_string() && !object.contains(key.get<std::string>()))
      return fmt::format("the argument \"{}\" is missing", place_of(key));
  }
  const Json known = schema.value("properties", Json());
  const Json others = schema.value("additionalProperties", Json());
  for (const auto& [key, member] : object.items()) {
    if (!known.contains(key) && others == false)
      return fmt::format("there is no argument \"{}\"", place_of(key));
    std::string found = misfit_at(member, known.contains(key) ? known[key] : others, place_of(key));
    if (!found.empty()) return found;
  }
  return "";
}

std::string misfit_at(const Json& value, const Json& schema, const std::string& place) {
  if (!schema.is_object()) return "";
  const auto none_fits = [&](const char* key, const auto& fits) {
    return schema.contains(key) && !schema[key].empty() && std::ranges::none_of(schema[key], fits);
  };
  const auto must = [&](std::string_view what, const char* key) {
    return fmt::format("the argument \"{}\" must {} {}", place, what,
                       excerpt(dump_json(schema[key]), 300));
  };
  // transformers marks an optional argument so.
  if (value.is_null() && schema.value("nullable", Json()) == true) return "";
  if (none_fits("type", [&](const Json& type) { return has_type(value, type); }))
    return must("have the type", "type");
  if (none_fits("enum", [&](const Json& item) { return is_same(value, item); }))
    return must("be one of", "enum");
  if (none_fits("anyOf", [&](const Json& item) { return misfit_at(value, item, place).empty(); }))
    return must("fit one of", "anyOf");
  if (value.is_object()) return misfit_of_members(value, schema, place);
  if (!value.is_array() || !schema.contains("items")) return "";
  for (std::size_t i = 0; i < value.size(); ++i) {
    std::string found = misfit_at(value[i], schema["items"], fmt::format("{}[{}]", place, i));
    if (!found.empty()) return found;
  }
  return "";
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

std::string misfit(const Json& arguments, const Json& parameters) {
  return parameters.is_object() ? misfit_of_members(arguments, parameters, "") : "";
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
