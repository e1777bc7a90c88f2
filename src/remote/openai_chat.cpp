#include "remote/openai_chat.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "remote/chat_address.h"
#include "remote/chat_fields.h"
#include "remote/json_server.h"
#include "remote/protocols/protocol.h"
#include "remote/retrying.h"
#include "rollout/reward.h"

namespace rollmark {
namespace {

/// OpenAI's finish reasons, and those that other APIs have for the same.
constexpr auto whole_endings = std::to_array<std::string_view>(
    {"stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn", "stop_sequence"});
constexpr auto cut_endings =
    std::to_array<std::string_view>({"length", "max_tokens", "model_length"});

bool is_cut(const Json& choice) {
  // A server that leaves the field out has no way to report a failure in it.
  if (!choice.contains("finish_reason")) return false;
  const Json& finish = choice["finish_reason"];
  const std::string ending = finish.is_string() ? lowered(finish.get<std::string>()) : "";
  if (std::ranges::count(whole_endings, ending) > 0) return false;
  if (std::ranges::count(cut_endings, ending) > 0) return true;
  if (ending == "content_filter")
    fail(ErrorCode::model, "The server's content filter stopped the reply.");
  refuse_ending(finish);
}

std::string other_fields_of(const Json& message) {
  Json kept = Json::object();
  for (const char* name : {"reasoning", "reasoning_content", "refusal", "tool_calls"}) {
    const Json value = message.value(name, Json());
    const bool is_blank = value.empty() || value == Json("");
    if (!is_blank) kept[name] = value;
  }
  return kept.empty() ? "" : dump_json(kept);
}

/// Some APIs give a list of parts, with the reasoning among them.
std::string text_in(const Json& content) {
  if (!content.is_array()) return content.is_null() ? "" : content.get<std::string>();
  std::string text;
  for (const Json& part : content) {
    if (part.at("type") == "text") text += part.at("text").get<std::string>();
  }
  return text;
}

ChatReply reply_of(const Json& body) {
  const Json& choice = body.at("choices").at(0);
  ChatReply reply{.text = text_in(choice.at("message").value("content", Json())),
                  .other_fields = other_fields_of(choice["message"]),
                  .is_cut = is_cut(choice)};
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

/// `setting` is how the user gives fields, with `{}` for them.
Correction chat_correction(const char* setting) {
  return [setting](HttpReply& reply, const Json& body) {
    correct_choice(reply, body);
    const Json error = body.value("error", Json());
    const Json* field = error.is_object() ? find_member(error, "param") : nullptr;
    if (field == nullptr || !field->is_string()) return;
    const Json code = error.value("code", Json());
    if (code != "unsupported_parameter" && code != "unsupported_value") return;
    const Json without = {{excerpt(field->get<std::string>()), nullptr}};
    reply.advice = fmt::format("To leave that field out, give {}.",
                               replaced(setting, "{}", dump_json(without)));
  };
}

class OpenAiChat final : public TextChat {
 public:
  explicit OpenAiChat(const ChatServer& server)
      : url_(ChatAddress(server.url).route()),
        writer_(
            at_place("fields", [&] { return ChatWriter({url_}, server.model, server.fields); })),
        server_({.url = url_,
                 .key = chat_key({url_}, server.key_variable, "key_env"),
                 .concurrency = server.concurrency,
                 .timeout_seconds = server.timeout_seconds,
                 .retries = server.retries,
                 .correct = chat_correction("fields={}")}) {}

  std::future<ChatReply> ask(const ChatRequest& request) override {
    auto text = server_.post(writer_.body(request), request.stop);
    return deferred([this, text = std::move(text)]() mutable {
      return checked_reply(parse_json(text.get()), url_);
    });
  }

 private:
  std::string url_;
  ChatWriter writer_;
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
  PooledChat(ServerPool::Options options, ChatWriter writer)
      : writer_(std::move(writer)), key_(options.key.value), pool_(std::move(options)) {}

  std::future<ChatReply> ask(const ChatRequest& request) override {
    auto body = pool_.post(writer_.body(request), request.group, request.stop);
    return deferred([this, body = std::move(body)]() mutable {
      ChatReply reply = checked_reply(body.get(), "--server");
      if (holds_secret(reply.text, key_) || holds_secret(reply.other_fields, key_))
        fail(ErrorCode::system, "The server's reply holds the key, so it is not kept.");
      return reply;
    });
  }

 private:
  ChatWriter writer_;
  std::string key_;
  ServerPool pool_;
};

}  // namespace

std::unique_ptr<TextChat> make_openai_chat(const ChatServer& server) {
  return std::make_unique<OpenAiChat>(server);
}

std::unique_ptr<TextChat> make_chat_pool(ServerPool::Options options, const std::string& model,
                                         const std::string& fields) {
  for (std::string& url : options.urls) url = ChatAddress(url).route();
  ChatWriter writer(options.urls, model, fields);
  options.probe = dump_json(writer.body({.messages = {{"user", "Hello"}}, .temperature = 1}));
  options.correct = chat_correction("--server-fields '{}'");
  return std::make_unique<PooledChat>(std::move(options), std::move(writer));
}

}  // namespace rollmark
