#include <climits>
#include <nlohmann/json.hpp>

#include "remote/protocols/protocol.h"

namespace rollmark {
namespace {

/// SGLang refuses a request with more.
constexpr int most_sglang_stop_texts = 32;

Json write_sglang_request(const GenerateRequest& request, int seed) {
  const SamplingOptions& sampling = request.sampling;
  Json parameters = {{"max_new_tokens", sampling.max_tokens},
                     {"n", 1},
                     {"temperature", sampling.temperature},
                     {"top_k", sampling.top_k == 0 ? -1 : sampling.top_k},
                     {"top_p", sampling.top_p},
                     {"min_p", sampling.min_p},
                     {"repetition_penalty", 1.0},
                     {"presence_penalty", 0.0},
                     {"frequency_penalty", 0.0},
                     {"stop", last_stops(sampling.stop, most_sglang_stop_texts)},
                     {"stop_token_ids", sampling.stop_ids},
                     {"ignore_eos", sampling.ignore_eos},
                     {"skip_special_tokens", false},
                     {"no_stop_trim", true}};
  // One seeded request moves its whole batch to a slower sampler.
  const bool is_greedy = sampling.temperature == 0 || sampling.top_k == 1;
  if (!is_greedy) parameters["sampling_seed"] = seed;
  return {{"input_ids", request.prompt},
          {"sampling_params", parameters},
          {"return_logprob", true},
          {"stream", false}};
}

Completion read_sglang_reply(const Json& reply, const GenerateRequest& /*request*/,
                             const TokenBytes& /*bytes*/) {
  const Json& about = reply.at("meta_info");
  const Json& finish = about.at("finish_reason").at("type");
  if (finish != "stop" && finish != "length") refuse_ending(finish);
  Completion completion{.ids = read_ids(reply.at("output_ids")),
                        .logprobs = {},
                        .is_cut = finish == "length",
                        .prompt_tokens = count_at(about, "/prompt_tokens"),
                        .cached_tokens = count_at(about, "/cached_tokens")};
  Json scored_ids = Json::array();
  for (const Json& triple : about.at("output_token_logprobs")) {
    completion.logprobs.push_back(read_logprob(triple.at(0)));
    scored_ids.push_back(triple.at(1));
  }
  if (scored_ids.size() == completion.ids.size() && read_ids(scored_ids) != completion.ids)
    refuse_disagreement();
  return completion;
}

void correct_sglang_status(HttpReply& reply, const Json& body) {
  const Json::json_pointer finish("/meta_info/finish_reason");
  if (!body.contains(finish / "type") || body[finish / "type"] != "abort") {
    require_member(reply, body, "/output_ids");
  } else if (count_at(body[finish], "/status_code") == 400) {
    reply = {.status = 400, .body = dump_json(body[finish])};
  } else {
    mark_aborted(reply);
  }
}

/// It refuses a request that would fill the context's last place.
ServerFacts read_sglang_facts(const Json& reply) {
  ServerFacts facts = read_model_list(reply);
  if (facts.max_context) --*facts.max_context;
  return facts;
}

/// The longest prompt allows for the size of the KV cache, and for the places kept for drafts.
std::optional<int> read_usable_context(const Json& reply) {
  const std::int64_t longest = count_at(reply, "/max_req_input_len");
  if (longest < 2 || longest > INT_MAX) return std::nullopt;
  return static_cast<int>(longest);
}

}  // namespace

const Protocol sglang_protocol{.route = "/generate",
                               .write = write_sglang_request,
                               .read = read_sglang_reply,
                               .correct = correct_sglang_status,
                               .facts_route = "/v1/models",
                               .read_facts = read_sglang_facts,
                               .ask_to_tokenize = ask_to_tokenize_prompt,
                               .model_field = "lora_path",
                               .limits_routes = {"/server_info", "/get_server_info"},
                               .read_usable_context = read_usable_context};

}  // namespace rollmark
