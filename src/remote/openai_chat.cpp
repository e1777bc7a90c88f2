#include "remote/openai_chat.h"

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "core/messages.h"
#include "core/reward.h"
#include "core/strings.h"
#include "remote/json_server.h"
#include "remote/protocols/protocol.h"
#include "remote/retrying.h"

namespace rollmark {
namespace {

/// The most that OpenAI and vLLM give.
constexpr int alternatives = 20;

std::string chat_route(const std::string& url) {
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
  reply.usage = {.prompt_tokens = count_at(body, "/usage/prompt_tokens"),
                 .completion_tokens = count_at(body, "/usage/completion_tokens")};
  const Json::json_pointer first_token("/logprobs/content/0/top_logprobs");
  if (!choice.contains(first_token)) return reply;
  for (const Json& entry : choice[first_token]) {
    const auto logprob = number_of(entry.at("logprob"));
    if (logprob) reply.alternatives.emplace_back(entry.at("token"), *logprob);
  }
  return reply;
}

ChatReply checked_reply(const Json& body, std::string_view sender) {
  try {
    return reply_of(body);
  } catch (const Json::exception& error) {
    fail(ErrorCode::system, "{}: its reply is not a chat completion ({}). Check the address.",
         sender, error.what());
  }
}

Json chat_body(const ChatRequest& request, const std::string& model) {
  Json body = {{"messages", messages_to_json(request.messages)},
               {"temperature", request.temperature},
               {"max_tokens", request.max_tokens}};
  if (!model.empty()) body["model"] = model;
  if (request.top_p) body["top_p"] = *request.top_p;
  if (request.seed) body["seed"] = *request.seed;
  if (!request.stop_texts.empty()) body["stop"] = request.stop_texts;
  if (!request.verdicts.empty()) body["response_format"] = verdict_format(request.verdicts);
  if (request.wants_alternatives) body.update({{"logprobs", true}, {"top_logprobs", alternatives}});
  return body;
}

class OpenAiChat final : public TextChat {
 public:
  explicit OpenAiChat(const ChatServer& server)
      : model_(server.model),
        url_(chat_route(server.url)),
        server_({.url = url_,
                 .key = key_of(server),
                 .concurrency = server.concurrency,
                 .timeout_seconds = server.timeout_seconds,
                 .retries = server.retries}) {}

  std::future<ChatReply> ask(const ChatRequest& request) override {
    auto text = server_.post(chat_body(request, model_), request.stop);
    return deferred([this, text = std::move(text)]() mutable {
      return checked_reply(parse_json(text.get()), url_);
    });
  }

 private:
  std::string model_;
  std::string url_;
  JsonServer server_;
};

/// A key that is short, or one plain word, is a stand-in that a response may hold by chance.
bool holds_secret(const std::string& text, const std::string& key) {
  const bool is_word =
      key.size() < 20 &&
      std::ranges::all_of(key, [](unsigned char byte) { return std::isalpha(byte) != 0; });
  return !is_word && without_key(text, key) != text;
}

class PooledChat final : public TextChat {
 public:
  PooledChat(ServerPool::Options options, std::string model)
      : model_(std::move(model)), key_(options.key), pool_(std::move(options)) {}

  std::future<ChatReply> ask(const ChatRequest& request) override {
    auto body = pool_.post(chat_body(request, model_), request.group, request.stop);
    return deferred([this, body = std::move(body)]() mutable {
      ChatReply reply = checked_reply(body.get(), "--server");
      if (holds_secret(reply.text, key_))
        fail(ErrorCode::system, "The server's reply holds the key, so it is not kept.");
      return reply;
    });
  }

 private:
  std::string model_;
  std::string key_;
  ServerPool pool_;
};

}  // namespace

std::unique_ptr<TextChat> make_openai_chat(const ChatServer& server) {
  return std::make_unique<OpenAiChat>(server);
}

std::unique_ptr<TextChat> make_chat_pool(ServerPool::Options options, const std::string& model) {
  for (std::string& url : options.urls) url = chat_route(url);
  options.probe = dump_json(chat_body({.messages = {{"user", "Hello"}}, .temperature = 1}, model));
  options.correct = correct_choice;
  return std::make_unique<PooledChat>(std::move(options), model);
}

}  // namespace rollmark
