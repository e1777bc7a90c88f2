#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "remote/protocols/protocol.h"

namespace rollmark {
namespace {

/// vLLM refuses a request with more.
constexpr int most_vllm_stop_texts = 4;
constexpr int most_stop_ids = 128;

Json write_vllm_request(const GenerateRequest& request, int seed) {
  const SamplingOptions& sampling = request.sampling;
  // A braced list would make an array of each pair first.
  Json body = Json::object();
  body.get_ref<Json::object_t&>().reserve(20);
  body["prompt"] = request.prompt;
  body["max_tokens"] = sampling.max_tokens;
  body["n"] = 1;
  body["seed"] = seed;
  body["temperature"] = sampling.temperature;
  body["top_k"] = sampling.top_k == 0 ? -1 : sampling.top_k;
  body["top_p"] = sampling.top_p;
  body["min_p"] = sampling.min_p;
  body["repetition_penalty"] = 1.0;
  body["presence_penalty"] = 0.0;
  body["frequency_penalty"] = 0.0;
  body["stop"] = last_stops(sampling.stop, most_vllm_stop_texts);
  body["stop_token_ids"] = last_stops(sampling.stop_ids, most_stop_ids);
  body["ignore_eos"] = sampling.ignore_eos;
  body["skip_special_tokens"] = false;
  body["add_special_tokens"] = false;
  body["logprobs"] = 0;
  body["return_token_ids"] = true;
  body["return_tokens_as_token_ids"] = true;
  body["stream"] = false;
  return body;
}

Completion read_vllm_reply(const Json& reply, const GenerateRequest& request,
                           const TokenBytes& /*bytes*/) {
  const Json& choice = reply.at("choices").at(0);
  const Json prompt = choice.value("prompt_token_ids", Json());
  if (!prompt.is_null() && read_ids(prompt) != request.prompt)
    fail(ErrorCode::system, "The server changed the prompt's ids. Launch it not to truncate.");
  const Json& finish = choice.at("finish_reason");
  if (finish != "stop" && finish != "length") refuse_ending(finish);
  Completion completion{
      .ids = read_ids(choice["token_ids"]),
      .logprobs = {},
      .is_cut = finish == "length",
      .cached_tokens = count_at(reply, "/usage/prompt_tokens_details/cached_tokens")};
  for (const Json& value : choice.at("logprobs").at("token_logprobs"))
    completion.logprobs.push_back(read_logprob(value));
  return completion;
}

void correct_vllm_status(HttpReply& reply, const Json& body) {
  correct_choice(reply, body);
  require_member(reply, body, "/choices/0/token_ids");
}

/// After a filter that keeps one token, that token is certain.
std::optional<LogprobKind> find_vllm_logprobs(const ServerFacts& facts,
                                              const std::function<Json(const Json&)>& ask) {
  if (facts.owner != "vllm") return std::nullopt;
  const Json reply = ask({{"prompt", "The next word is"},
                          {"max_tokens", 1},
                          {"temperature", 1},
                          {"top_k", 1},
                          {"logprobs", 0}});
  const Json::json_pointer place("/choices/0/logprobs/token_logprobs/0");
  const auto logprob = reply.contains(place) ? number_of(reply[place]) : std::nullopt;
  if (!logprob) return std::nullopt;
  return *logprob == 0 ? LogprobKind::processed : LogprobKind::raw;
}

}  // namespace

const Protocol vllm_protocol{.route = "/v1/completions",
                             .write = write_vllm_request,
                             .read = read_vllm_reply,
                             .correct = correct_vllm_status,
                             .facts_route = "/v1/models",
                             .read_facts = read_model_list,
                             .ask_to_tokenize = ask_to_tokenize_prompt,
                             .model_field = "model",
                             .find_logprobs = find_vllm_logprobs};

}  // namespace rollmark
