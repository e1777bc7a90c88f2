#include "remote/openai_chat.h"

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "core/messages.h"
#include "core/reward.h"
#include "core/strings.h"
#include "remote/json_server.h"

namespace rollmark {
namespace {

/// The most that OpenAI and vLLM give.
constexpr int alternatives = 20;

std::string route_of(const std::string& url) {
  const bool has_path = url_path(url) != "/";
  std::string base(trimmed(url, "/"));
  if (base.ends_with("/chat/completions")) return base;
  return base + (has_path ? "/chat/completions" : "/v1/chat/completions");
}

std::string key_of(const ChatServer& server) {
  const bool is_named = !server.key_variable.empty();
  return key_from_environment(is_named ? server.key_variable : "OPENAI_API_KEY", is_named);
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

ChatReply reply_of(const Json& body) {
  const Json& choice = body.at("choices").at(0);
  const Json content = choice.at("message").value("content", Json());
  const Json finish = choice.value("finish_reason", Json());
  if (finish == "content_filter")
    fail(ErrorCode::model, "The server's content filter stopped the reply.");
  ChatReply reply{.text = content.is_null() ? "" : content.get<std::string>(),
                  .is_cut = finish == "length"};
  const Json::json_pointer first_token("/logprobs/content/0/top_logprobs");
  if (!choice.contains(first_token)) return reply;
  for (const Json& entry : choice[first_token]) {
    const auto logprob = number_of(entry.at("logprob"));
    if (logprob) reply.alternatives.emplace_back(entry.at("token"), *logprob);
  }
  return reply;
}

class OpenAiChat final : public TextChat {
 public:
  explicit OpenAiChat(const ChatServer& server)
      : model_(server.model),
        url_(route_of(server.url)),
        server_({.url = url_,
                 .key = key_of(server),
                 .concurrency = server.concurrency,
                 .timeout_seconds = server.timeout_seconds,
                 .retries = server.retries}) {}

  std::future<ChatReply> ask(const ChatRequest& request) override {
    Json body = {{"messages", messages_to_json(request.messages)},
                 {"temperature", request.temperature},
                 {"max_tokens", request.max_tokens}};
    if (!model_.empty()) body["model"] = model_;
    if (!request.verdicts.empty()) body["response_format"] = verdict_format(request.verdicts);
    if (request.wants_alternatives)
      body.update({{"logprobs", true}, {"top_logprobs", alternatives}});
    return deferred([this, text = server_.post(body, request.stop)]() mutable {
      try {
        return reply_of(parse_json(text.get()));
      } catch (const Json::exception& error) {
        fail(ErrorCode::system, "{}: its reply is not a chat completion ({}). Check the address.",
             url_, error.what());
      }
    });
  }

 private:
  std::string model_;
  std::string url_;
  JsonServer server_;
};

}  // namespace

std::unique_ptr<TextChat> make_openai_chat(const ChatServer& server) {
  return std::make_unique<OpenAiChat>(server);
}

}  // namespace rollmark
