#include "text/json_schema.h"

#include <nlohmann/json.hpp>

#include "base/bridge.h"
#include "base/fail.h"
#include "base/strings.h"

namespace rollmark {
namespace {

std::vector<SchemaFault> faults_of(BridgeReply reply) {
  std::vector<SchemaFault> faults;
  for (const Json& one : parse_json(std::move(reply).value(ErrorCode::input)))
    faults.push_back({one["keyword"], one["place"], one["rule"], one["member"], one["message"]});
  return faults;
}

/// transformers marks an optional argument as `nullable`, which JSON Schema does not know.
void allow_nulls(Json& schema) {
  if (!schema.is_structured()) return;
  for (Json& part : schema) allow_nulls(part);
  if (!schema.contains("nullable") || schema["nullable"] != true) return;
  const auto add = [&schema](const char* key, const Json& item) {
    if (!schema.contains(key)) return;
    Json& list = schema[key];
    if (!list.is_array()) list = Json::array({list});
    if (std::find(list.begin(), list.end(), item) == list.end()) list.push_back(item);
  };
  add("type", "null");
  add("enum", nullptr);
  add("anyOf", {{"type", "null"}});
}

}  // namespace

JsonSchema::JsonSchema(Json schema) {
  allow_nulls(schema);
  while (true) {
    RmSchema* compiled = nullptr;
    const auto faults =
        faults_of(call_bridge(rm_schema_new, borrowed(dump_json(schema)), &compiled));
    if (faults.empty()) {
      compiled_.reset(compiled, rm_schema_free);
      return;
    }
    const Json::json_pointer place(faults[0].place);
    const bool is_habit = !place.empty() && (place.back() == "type" || place.back() == "required");
    if (!is_habit || !schema.contains(place)) {
      fail(ErrorCode::usage,
           "its schema is not valid at \"{}\": {}. Write it as JSON Schema, whole.",
           excerpt(faults[0].place, 200), excerpt(faults[0].message, 300));
    }
    schema[place.parent_pointer()].erase(place.back());
  }
}

std::vector<SchemaFault> JsonSchema::faults_in(std::string_view value) const {
  return faults_of(call_bridge(rm_schema_check, compiled_.get(), borrowed(value)));
}

}  // namespace rollmark
