#include "agent/response.h"

#include <fmt/format.h>

#include <cmath>
#include <ctime>
#include <random>

#include "base/strings.h"
#include "rollout/messages.h"

namespace rollmark::agent {
namespace {

/// OpenAI's value for a token whose own is not known.
constexpr float least_logprob = -9999;

float finite(float logprob) { return std::isfinite(logprob) ? logprob : least_logprob; }

}  // namespace

ResponseWriter::ResponseWriter(const Request& request, const Tokenizer& tokenizer,
                               const std::string& model)
    : request_(request), tokenizer_(tokenizer) {
  thread_local std::mt19937_64 random(std::random_device{}());
  const bool is_chat = request.api == Api::chat;
  const char* chat_object = request.streams ? "chat.completion.chunk" : "chat.completion";
  head_ = {{"id", fmt::format("{}cmpl-{:016x}", is_chat ? "chat" : "", random())},
           {"object", is_chat ? chat_object : "text_completion"},
           {"created", std::time(nullptr)},
           {"model", model}};
}

Json ResponseWriter::with(Json choices) const {
  Json response = head_;
  response["choices"] = std::move(choices);
  return response;
}

Json ResponseWriter::delta(std::size_t index, const Reply& more, bool is_first) const {
  Json choice = {{"index", index}, {"logprobs", nullptr}, {"finish_reason", nullptr}};
  if (request_.api == Api::completions) {
    choice["text"] = more.content;
    return choice;
  }
  Json& message = choice[request_.streams ? "delta" : "message"];
  message = Json::object();
  if (is_first) message["role"] = "assistant";
  if (!request_.streams || !more.content.empty())
    message["content"] = more.content.empty() && !more.calls.empty() ? Json() : Json(more.content);
  // vLLM has renamed the first, and clients know one or the other.
  for (const char* name : {"reasoning_content", "reasoning"}) {
    if (!more.reasoning.empty()) message[name] = more.reasoning;
  }
  for (const ToolCall& call : more.calls) {
    Json item = call_to_json(call.id, call.name, call.arguments);
    if (request_.streams) item["index"] = &call - more.calls.data();
    message["tool_calls"].push_back(std::move(item));
  }
  return choice;
}

Json ResponseWriter::choice(std::size_t index, const Reply& unsent, const Generation& generation,
                            const Alternatives& alternatives, bool is_first) const {
  Json choice = delta(index, unsent, is_first);
  // A client that gathers the deltas of an empty reply must still get a text.
  if (choice.contains("delta") && unsent.calls.empty()) choice["delta"]["content"] = unsent.content;
  const char* ending = generation.finish_reason == FinishReason::length ? "length" : "stop";
  choice["finish_reason"] = unsent.calls.empty() ? ending : "tool_calls";
  if (request_.wants_logprobs) {
    choice["logprobs"] = request_.api == Api::chat
                             ? chat_logprobs(generation.segment, alternatives)
                             : completion_logprobs(generation.segment, alternatives);
  }
  if (request_.wants_ids) choice["token_ids"] = generation.segment.ids;
  return choice;
}

Json ResponseWriter::token_entry(Token id, float logprob) const {
  const std::string bytes = tokenizer_.bytes(id);
  return {{"token", bytes},
          {"logprob", finite(logprob)},
          {"bytes", std::vector<unsigned char>(bytes.begin(), bytes.end())}};
}

Json ResponseWriter::chat_logprobs(const Segment& sampled, const Alternatives& alternatives) const {
  Json entries = Json::array();
  for (std::size_t i = 0; i < sampled.ids.size(); ++i) {
    Json& entry = entries.emplace_back(token_entry(sampled.ids[i], sampled.logprobs[i]));
    entry["top_logprobs"] = Json::array();
    if (i >= alternatives.size()) continue;
    for (const auto& [id, logprob] : alternatives[i])
      entry["top_logprobs"].push_back(token_entry(id, logprob));
  }
  return {{"content", std::move(entries)}};
}

Json ResponseWriter::completion_logprobs(const Segment& sampled,
                                         const Alternatives& alternatives) const {
  Json lists;
  std::size_t offset = 0;
  for (std::size_t i = 0; i < sampled.ids.size(); ++i) {
    // Unfinished characters become U+FFFD, which must not give an object the same key twice.
    const auto text_of = [this](Token id) {
      return parse_json(dump_json(tokenizer_.bytes(id))).get<std::string>();
    };
    const std::string token = text_of(sampled.ids[i]);
    Json top = Json::object();
    for (std::size_t rank = 0; i < alternatives.size() && rank < alternatives[i].size(); ++rank)
      top.emplace(text_of(alternatives[i][rank].first), finite(alternatives[i][rank].second));
    top.emplace(token, finite(sampled.logprobs[i]));
    lists["tokens"].push_back(token);
    lists["token_logprobs"].push_back(finite(sampled.logprobs[i]));
    lists["top_logprobs"].push_back(std::move(top));
    lists["text_offset"].push_back(offset);
    offset += std::ranges::count_if(token, [](char byte) { return !continues_character(byte); });
  }
  return lists;
}

Json usage_to_json(std::int64_t prompt_tokens, std::int64_t completion_tokens) {
  return {{"prompt_tokens", prompt_tokens},
          {"completion_tokens", completion_tokens},
          {"total_tokens", prompt_tokens + completion_tokens}};
}

}  // namespace rollmark::agent
