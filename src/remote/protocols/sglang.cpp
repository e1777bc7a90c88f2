#include <nlohmann/json.hpp>

#include "remote/protocols/protocol.h"

namespace rollmark {
namespace {

Json write(const GenerateRequest& request, int seed) {
  const SamplingOptions& sampling = request.sampling;
  const Json parameters = {{"max_new_tokens", sampling.max_tokens},
                           {"n", 1},
                           {"sampling_seed", seed},
                           {"temperature", sampling.temperature},
                           {"top_k", sampling.top_k == 0 ? -1 : sampling.top_k},
                           {"top_p", sampling.top_p},
                           {"min_p", sampling.min_p},
                           {"repetition_penalty", 1.0},
                           {"presence_penalty", 0.0},
                           {"frequency_penalty", 0.0},
                           {"stop", sampling.stop},
                           {"stop_token_ids", sampling.stop_ids},
                           {"ignore_eos", sampling.ignore_eos},
                           {"skip_special_tokens", false},
                           {"no_stop_trim", true}};
  return {{"input_ids", request.prompt},
          {"sampling_params", parameters},
          {"return_logprob", true},
          {"stream", false}};
}

Completion read(const Json& reply, const GenerateRequest& /*request*/,
                const TokenBytes& /*bytes*/) {
  const Json& about = reply.at("meta_info");
  Completion completion{.ids = read_ids(reply.at("output_ids")),
                        .logprobs = {},
                        .is_cut = about.at("finish_reason").at("type") != "stop",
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

void correct(HttpReply& reply, const Json& body) {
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
ServerFacts read_facts(const Json& reply) {
  ServerFacts facts = read_model_list(reply);
  if (facts.max_context) --*facts.max_context;
  return facts;
}

}  // namespace

const Protocol sglang_protocol{.route = "/generate",
                               .write = write,
                               .read = read,
                               .correct = correct,
                               .facts_route = "/v1/models",
                               .read_facts = read_facts,
                               .ask_to_tokenize = ask_to_tokenize_prompt};

}  // namespace rollmark
