#include "listener/exchange.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"

namespace rollmark::server {

Json object_of(const Call& call) {
  std::string_view text = call.body;
  consume(text, "\uFEFF");
  Json body = at_place("The body", [&] { return parse_json(text); });
  if (!body.is_object()) throw Refusal(400, "The body must be a JSON object. See /openapi.json.");
  return body;
}

}  // namespace rollmark::server
