#include "remote/chat_fields.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "remote/chat_address.h"
#include "remote/retrying.h"
#include "rollout/messages.h"

namespace rollmark {
namespace {

/// The most that OpenAI and vLLM give.
constexpr int alternatives = 20;
constexpr const char* old_limit = "max_tokens";
constexpr const char* new_limit = "max_completion_tokens";

bool leaves_out(const Json& fields, const char* name) {
  return fields.contains(name) && fields[name].is_null();
}

bool sets(const Json& fields, const char* name) {
  return fields.contains(name) && !fields[name].is_null();
}

Json checked_fields(const std::string& text) {
  Json fields = text.empty() ? Json::object() : object_in(text);
  if (!fields.is_object()) {
    fail(ErrorCode::usage, R"(expected a JSON object, such as {{"temperature": null}}, not "{}".)",
         excerpt(text));
  }
  for (const char* name : {"messages", "model", "n", "stream"}) {
    if (fields.contains(name)) fail(ErrorCode::usage, "\"{}\" cannot be changed. Remove it.", name);
  }
  const Json leaves = fields.flatten();
  for (const auto& [name, value] : leaves.items()) {
    const std::string key = replaced(replaced(lowered(name), "-", ""), "_", "");
    const auto ends = [&key](const char* word) { return key.ends_with(word); };
    if (std::ranges::any_of(std::array{"apikey", "authorization", "secret", "password"}, ends))
      fail(ErrorCode::usage, "{} would be stored with the run. Keys come from the environment.",
           excerpt(name));
  }
  if (sets(fields, old_limit) || sets(fields, new_limit))
    fail(ErrorCode::usage, "the token limit has a setting of its own. Give it there.");
  if (leaves_out(fields, old_limit) && leaves_out(fields, new_limit)) {
    fail(ErrorCode::usage, "a token limit is always sent. Leave out only one of {} and {}.",
         old_limit, new_limit);
  }
  return fields;
}

const char* limit_field(const std::vector<std::string>& urls, const Json& fields) {
  if (leaves_out(fields, old_limit)) return new_limit;
  if (leaves_out(fields, new_limit)) return old_limit;
  const bool takes_new = std::ranges::all_of(
      urls, [](const std::string& url) { return ChatAddress(url).counts_completion_tokens(); });
  return takes_new ? new_limit : old_limit;
}

Json verdict_format(const std::vector<std::string>& verdicts) {
  const Json verdict = {{"type", "string"}, {"enum", verdicts}};
  const Json schema = {{"type", "object"},
                       {"properties", {{"verdict", verdict}}},
                       {"required", Json::array({"verdict"})},
                       {"additionalProperties", false}};
  return {{"type", "json_schema"},
          {"json_schema", {{"name", "verdict"}, {"strict", true}, {"schema", schema}}}};
}

/// Some APIs refuse a field that they do not offer, even where it would change nothing.
Json sampling_fields(const ChatRequest& request) {
  Json fields = {{"temperature", request.temperature}};
  if (!request.stop_texts.empty()) fields["stop"] = request.stop_texts;
  if (request.temperature == 0) return fields;
  if (request.top_p.value_or(1) < 1) fields["top_p"] = *request.top_p;
  if (request.seed) fields["seed"] = *request.seed;
  return fields;
}

void apply_fields(const std::string& text, Json& body) {
  const Json fields = object_in(text);
  for (const auto& [name, value] : fields.items()) {
    if (value.is_null()) {
      body.erase(name);
    } else {
      body[name] = value;
    }
  }
}

}  // namespace

ChatWriter::ChatWriter(const std::vector<std::string>& urls, std::string model,
                       const std::string& fields)
    : model_(std::move(model)),
      fields_(dump_json(checked_fields(fields))),
      limit_field_(limit_field(urls, object_in(fields_))) {}

Json ChatWriter::body(const ChatRequest& request) const {
  Json body = {{"messages", messages_to_json(request.messages)},
               {limit_field_, request.max_tokens}};
  if (!model_.empty()) body["model"] = model_;
  body.update(sampling_fields(request));
  if (!request.tools.empty()) body["tools"] = parse_json(request.tools);
  if (!request.verdicts.empty()) body["response_format"] = verdict_format(request.verdicts);
  if (request.wants_alternatives) body.update({{"logprobs", true}, {"top_logprobs", alternatives}});
  apply_fields(fields_, body);
  return body;
}

void check_chat_fields(const RunConfig& config) {
  const Json fields = checked_fields(config.server.fields);
  if (fields.contains("tools") && !(config.tools.specs.empty() && config.tools.own.empty()))
    fail(ErrorCode::usage, "it has \"tools\", and --tool is given too. Remove one.");
  const SamplingOptions& sampling = config.sampling;
  const std::array<std::pair<const char*, bool>, 4> options{{
      {"temperature", sampling.temperature != SamplingOptions().temperature},
      {"top_p", sampling.top_p != 1},
      {"stop", !sampling.stop.empty()},
      {"seed", false},
  }};
  for (const auto& [name, is_given] : options) {
    const std::string flag = "--" + replaced(name, "_", "-");
    if (is_given && fields.contains(name))
      fail(ErrorCode::usage, "it has \"{}\", and {} is given too. Remove one.", name, flag);
    // The option cannot ask for this, which overrides a default of the server.
    const bool turns_top_p_off = flag == "--top-p" && fields.value(name, Json()) == 1;
    if (sets(fields, name) && !turns_top_p_off)
      fail(ErrorCode::usage, "\"{}\" has an option of its own. Give it as {}.", name, flag);
  }
}

bool is_optional_chat_field(std::string_view key) {
  constexpr std::array<std::string_view, 5> names{"temperature", "top_k", "top_p", "min_p", "seed"};
  return std::ranges::count(names, key) > 0;
}

bool is_unsent(const RunConfig& config, std::string_view key) {
  if (config.server.kind != ServerKind::openai || !is_optional_chat_field(key)) return false;
  // These reach the API only through the user's own fields, which are recorded as they are.
  if (key == "top_k" || key == "min_p") return true;
  Json sent = sampling_fields({.messages = {},
                               .temperature = config.sampling.temperature,
                               .top_p = config.sampling.top_p,
                               .seed = 0});
  apply_fields(config.server.fields, sent);
  return !sent.contains(key);
}

}  // namespace rollmark
