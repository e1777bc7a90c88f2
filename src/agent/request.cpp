#include "agent/request.h"

#include <algorithm>
#include <map>

#include "agent/messages.h"
#include "base/fail.h"
#include "base/strings.h"
#include "listener/exchange.h"
#include "rollout/sampling.h"

namespace rollmark::agent {
namespace {

constexpr int most_choices = 128;
constexpr int most_top_logprobs = 20;
constexpr std::size_t most_stops = 64;
constexpr std::size_t most_stop_bytes = 1024;

using Reader = void (*)(const Json& value, Request& request);

int count_in(const Json& value, int least, int most) {
  const double number = value.is_boolean() ? -2 : number_of(value).value_or(-2);
  if (number >= least && number <= most && number == std::floor(number))
    return static_cast<int>(number);
  fail(ErrorCode::usage, "expected a whole number from {} to {}", least, most);
}

double number_in(const Json& value) {
  if (const auto number = number_of(value)) return *number;
  fail(ErrorCode::usage, "expected a number");
}

std::vector<Token> ids_in(const Json& list) {
  std::vector<Token> ids;
  for (const Json& id : list) ids.push_back(count_in(id, 0, INT_MAX));
  return ids;
}

void read_messages(const Json& list, Request& request) {
  Prompt& prompt = request.prompts.emplace_back();
  for (const Json& message : list.get_ref<const Json::array_t&>()) {
    const std::string place = fmt::format("item {}", prompt.messages.size());
    prompt.messages.push_back(at_place(place, [&] { return read_message(message); }));
  }
  if (list.empty()) fail(ErrorCode::usage, "it is empty");
}

void read_prompts(const Json& value, Request& request) {
  const bool is_one = !value.is_array() || value.empty() || value[0].is_number();
  for (const Json& given : is_one ? Json::array({value}) : value) {
    Prompt prompt = given.is_string() ? Prompt{.text = given} : Prompt{.ids = ids_in(given)};
    if (prompt.text.empty() && prompt.ids.empty()) fail(ErrorCode::usage, "it is empty");
    request.prompts.push_back(std::move(prompt));
  }
}

void read_tools(const Json& list, Request& request) {
  for (const Json& tool : list.get_ref<const Json::array_t&>()) {
    const Json::json_pointer name("/function/name");
    if (!tool.contains(name) || !tool[name].is_string())
      fail(ErrorCode::usage, "only functions are supported, and each needs a name");
  }
  request.tools = list;
}

void read_template_variables(const Json& object, Request& request) {
  for (const char* key : {"messages", "add_generation_prompt", "tools"}) {
    if (!object.is_object() || object.contains(key))
      fail(ErrorCode::usage, "expected an object with no \"{}\"", key);
  }
  request.template_variables = object;
}

void read_stops(const Json& value, Request& request) {
  const bool is_long = std::ranges::any_of(value, [](const Json& text) {
    return text.get_ref<const std::string&>().size() > most_stop_bytes;
  });
  if (is_long || value.size() > most_stops)
    fail(ErrorCode::usage, "it takes up to {} texts of up to {} bytes", most_stops,
         most_stop_bytes);
  for (const Json& text : value) request.sampling.stop.push_back(text);
}

void read_logit_bias(const Json& object, Request& request) {
  std::map<Token, float> bias;
  for (const auto& [id, value] : object.get_ref<const Json::object_t&>())
    bias[count_in(id, 0, INT_MAX)] = static_cast<float>(number_in(value));
  if (!bias.empty()) request.sampling.processors.push_back(logit_bias(std::move(bias)));
}

void read_logprobs(const Json& value, Request& request) {
  request.wants_logprobs = request.api == Api::completions || value.get<bool>();
  if (request.api == Api::completions) request.top_logprobs = count_in(value, 0, most_top_logprobs);
}

void read_max_tokens(const Json& value, Request& request) {
  request.sampling.max_tokens = count_in(value, 1, INT_MAX);
}

const std::map<std::string, Reader>& readers_for(Api api) {
  using Readers = std::map<std::string, Reader>;
  static const Readers shared{
      {"model", [](auto& value, auto& to) { to.model = value; }},
      {"max_tokens", read_max_tokens},
      {"temperature", [](auto& value, auto& to) { to.sampling.temperature = number_in(value); }},
      {"top_p", [](auto& value, auto& to) { to.sampling.top_p = number_in(value); }},
      {"min_p", [](auto& value, auto& to) { to.sampling.min_p = number_in(value); }},
      {"top_k", [](auto& value,
                   auto& to) { to.sampling.top_k = std::max(count_in(value, -1, INT_MAX), 0); }},
      {"stop", read_stops},
      {"stop_token_ids",
       [](auto& value, auto& to) {
         std::ranges::copy(ids_in(value), std::back_inserter(to.sampling.stop_ids));
       }},
      {"ignore_eos", [](auto& value, auto& to) { to.sampling.ignore_eos = value; }},
      {"logit_bias", read_logit_bias},
      {"n", [](auto& value, auto& to) { to.n = count_in(value, 1, most_choices); }},
      {"seed", [](auto& value, auto& to) { to.seed = value.template get<std::uint64_t>(); }},
      {"logprobs", read_logprobs},
      {"return_token_ids", [](auto& value, auto& to) { to.wants_ids = value; }},
      {"stream", [](auto& value, auto& to) { to.streams = value; }},
      {"stream_options", [](auto& value, auto& to) {
         to.streams_usage = value.value("include_usage", Json()) == true;
       }}};
  const auto with = [](Readers own) {
    own.insert(shared.begin(), shared.end());
    return own;
  };
  static const Readers chat = with(
      {{"messages", read_messages},
       {"max_completion_tokens", read_max_tokens},
       {"tools", read_tools},
       {"parallel_tool_calls", [](auto& value, auto& to) { to.takes_many_calls = value; }},
       {"top_logprobs",
        [](auto& value, auto& to) { to.top_logprobs = count_in(value, 0, most_top_logprobs); }},
       {"chat_template_kwargs", read_template_variables}});
  static const Readers completions = with({{"prompt", read_prompts}});
  return api == Api::chat ? chat : completions;
}

/// Whether a field that is not read leaves the result as it is.
bool changes_nothing(const std::string& name, const Json& value) {
  static const Json neutral = Json::parse(R"({
    "frequency_penalty": 0, "presence_penalty": 0, "repetition_penalty": 1, "best_of": 1,
    "echo": false, "suffix": "", "response_format": {"type": "text"}, "modalities": ["text"]})");
  constexpr std::array labels{"user",
                              "metadata",
                              "store",
                              "service_tier",
                              "safety_identifier",
                              "prompt_cache_key",
                              "prompt_cache_retention"};
  if (name == "tool_choice") return value == "auto" || value == "none";
  if (!neutral.contains(name)) return std::ranges::count(labels, name) > 0;
  return neutral[name].is_number() ? number_of(value) == number_of(neutral[name])
                                   : value == neutral[name];
}

void read_field(const std::string& name, const Json& value, Request& request) {
  const auto& readers = readers_for(request.api);
  const auto refusal = [&name](std::string_view cause, const char* code) {
    return server::Refusal(400, fmt::format("{}: {}.", excerpt(name), trimmed(cause, ".")), code,
                           excerpt(name));
  };
  if (!readers.contains(name)) {
    if (changes_nothing(name, value)) return;
    throw refusal(excerpt(dump_json(value)) + " is not supported. Remove the field",
                  "unsupported_parameter");
  }
  try {
    readers.at(name)(value, request);
    validate(request.sampling);
  } catch (const Json::exception&) {
    throw refusal("it is not in the form of OpenAI's API", "invalid_type");
  } catch (const Error& error) {
    throw refusal(error.what(), "invalid_value");
  }
}

}  // namespace

Request read_request(Api api, const Json& body, const SamplingOptions& usual) {
  Request request{.api = api, .sampling = usual};
  for (const auto& [name, value] : body.items()) {
    if (!value.is_null()) read_field(name, value, request);
  }
  const char* needed = api == Api::chat ? "messages" : "prompt";
  if (request.prompts.empty())
    throw server::Refusal(400, fmt::format("The body needs \"{}\".", needed),
                          "missing_required_parameter", needed);
  if (request.top_logprobs > 0 && !request.wants_logprobs)
    throw server::Refusal(400, "top_logprobs needs \"logprobs\": true.", "invalid_value",
                          "top_logprobs");
  if (body.value("tool_choice", Json()) == "none") request.tools = nullptr;
  return request;
}

}  // namespace rollmark::agent
