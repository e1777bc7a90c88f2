#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "remote/protocols/protocol.h"

namespace rollmark {
namespace {

Json write_llama_request(const GenerateRequest& request, int seed) {
  const SamplingOptions& sampling = request.sampling;
  return {{"prompt", request.prompt},
          {"n_predict", sampling.max_tokens},
          {"seed", seed},
          // In our order. It also turns off the samplers that are not named.
          {"samplers", {"temperature", "top_k", "top_p", "min_p"}},
          {"temperature", sampling.temperature},
          {"top_k", sampling.top_k},
          {"top_p", sampling.top_p},
          {"min_p", sampling.min_p},
          {"repeat_penalty", 1.0},
          {"presence_penalty", 0.0},
          {"frequency_penalty", 0.0},
          {"dynatemp_range", 0.0},
          {"mirostat", 0},
          {"stop", sampling.stop},
          {"ignore_eos", sampling.ignore_eos},
          {"n_probs", 1},
          {"post_sampling_probs", sampling.logprobs == LogprobKind::processed},
          // Drafted tokens get no log-probabilities. Some builds ignore this.
          {"speculative.n_max", 0},
          {"return_tokens", true},
          {"cache_prompt", true},
          {"stream", false}};
}

/// For each id, whether it ends inside a UTF-8 character. The server gives those no entry.
std::vector<bool> ends_inside_character(const std::vector<Token>& ids, const TokenBytes& bytes) {
  std::vector<bool> inside;
  int missing = 0;
  for (const Token id : ids) {
    for (const unsigned char byte : bytes(id)) {
      // In UTF-8, that is the length for a first byte, and 1 for each later one.
      const int ones = std::countl_one(byte);
      missing = std::max(ones == 1 ? missing - 1 : ones - 1, 0);
    }
    inside.push_back(missing > 0);
  }
  return inside;
}

/// The first places at which `entries` follow each other in `ids`. Short if they do not.
std::vector<std::size_t> first_places(const std::vector<Token>& entries,
                                      const std::vector<Token>& ids) {
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < ids.size() && places.size() < entries.size(); ++i) {
    if (ids[i] == entries[places.size()]) places.push_back(i);
  }
  return places;
}

/// Puts each value at its id. One that could belong to either of two equal ids is left out.
std::optional<std::vector<float>> aligned(std::vector<Token> entries,
                                          const std::vector<float>& values,
                                          std::vector<Token> ids) {
  const std::vector<std::size_t> earliest = first_places(entries, ids);
  if (earliest.size() < entries.size()) return std::nullopt;
  std::ranges::reverse(entries);
  std::ranges::reverse(ids);
  const std::vector<std::size_t> from_end = first_places(entries, ids);
  std::vector<float> logprobs(ids.size(), NAN);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t latest = ids.size() - 1 - from_end[values.size() - 1 - i];
    if (earliest[i] == latest) logprobs[latest] = values[i];
  }
  return logprobs;
}

float logprob_of(const Json& entry, LogprobKind kind) {
  // A drafted token has a placeholder for a probability of 1, and no likeliest token beside it.
  const char* likeliest = kind == LogprobKind::raw ? "top_logprobs" : "top_probs";
  if (entry.contains(likeliest) && entry[likeliest].empty()) return NAN;
  if (kind == LogprobKind::raw) return read_logprob(entry.at("logprob"));
  const double chance = number_of(entry.at("prob")).value_or(0);
  return chance > 0 ? read_logprob(std::log(chance)) : NAN;
}

std::vector<float> logprobs_of(const Json& list, const std::vector<Token>& ids, LogprobKind kind,
                               const TokenBytes& bytes) {
  std::vector<Token> entries;
  std::vector<float> values;
  for (const Json& entry : list) {
    entries.push_back(entry.at("id"));
    values.push_back(logprob_of(entry, kind));
  }
  if (entries == ids) return values;
  std::vector<Token> whole = ids;
  const std::vector<bool> inside = ends_inside_character(ids, bytes);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (inside[i]) whole[i] = -1;
  }
  auto logprobs = aligned(entries, values, whole);
  if (!logprobs) logprobs = aligned(entries, values, ids);
  if (!logprobs) refuse_disagreement();
  return *logprobs;
}

Completion read_llama_reply(const Json& reply, const GenerateRequest& request,
                            const TokenBytes& bytes) {
  const Json& finish = reply.at("stop_type");
  if (finish != "eos" && finish != "word" && finish != "limit") refuse_ending(finish);
  Completion completion{.ids = read_ids(reply.at("tokens")),
                        .logprobs = {},
                        .is_cut = finish == "limit",
                        .prompt_tokens = count_at(reply, "/tokens_evaluated"),
                        .cached_tokens = count_at(reply, "/timings/cache_n")};
  completion.logprobs = logprobs_of(reply.value("completion_probabilities", Json()), completion.ids,
                                    request.sampling.logprobs, bytes);
  return completion;
}

void correct_llama_status(HttpReply& reply, const Json& body) {
  require_member(reply, body, "/tokens");
  // It cannot return text that is not UTF-8, and the same seed would write that text again.
  if (reply.status != 500 || reply.body.find("Failed to parse input") == std::string::npos) return;
  reply = {.status = 422,
           .body = "the model wrote text that is not UTF-8, which llama-server cannot return"};
}

ServerFacts read_llama_facts(const Json& reply) {
  const std::int64_t context = count_at(reply, "/default_generation_settings/n_ctx");
  if (context < 2 || context > INT_MAX) return {};
  const Json file = reply.value("model_path", Json());
  return {.max_context = context, .base_source = file.is_string() ? file.get<std::string>() : ""};
}

Json ask_to_tokenize(const std::string& text) {
  return {{"content", text}, {"add_special", false}};
}

}  // namespace

const Protocol llama_protocol{.route = "/completion",
                              .write = write_llama_request,
                              .read = read_llama_reply,
                              .correct = correct_llama_status,
                              .facts_route = "/props",
                              .read_facts = read_llama_facts,
                              .ask_to_tokenize = ask_to_tokenize};

}  // namespace rollmark
