// How each kind of server takes token ids and gives them back. docs/servers.md compares them.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/json.h"
#include "remote/http.h"
#include "rollmark/config.h"
#include "rollout/finish_rule.h"

namespace rollmark {

struct Completion {
  std::vector<Token> ids;
  /// NaN where the server gave none.
  std::vector<float> logprobs;
  /// The server did not find that the response was over.
  bool is_cut = false;
  /// Of the prompt: how many the server read, and how many of those it had cached. 0 if unknown.
  std::int64_t prompt_tokens = 0;
  std::int64_t cached_tokens = 0;
};

/// What a server says of itself.
struct ServerFacts {
  /// The most tokens, prompt plus response.
  std::optional<int> max_context{};
  /// What its memory and its own margins leave of that, if it says.
  std::optional<int> usable_context{};
  std::vector<std::string> models{};
  /// The folder or hub name that the model which is no adapter came from.
  std::string base_source{};
  /// Those of the models that are adapters, each with the folder or hub name that it came from.
  std::map<std::string, std::string> adapters{};
  /// The program that serves them, such as `vllm`.
  std::string owner{};
};

/// The readers throw Json::exception for a reply of another shape.
struct Protocol {
  const char* route;
  /// Sends every sampling field, since servers have defaults of their own. The request's stop ids
  /// include the model's end tokens.
  Json (*write)(const GenerateRequest& request, int seed);
  Completion (*read)(const Json& reply, const GenerateRequest& request, const TokenBytes& bytes);
  /// See `Correction`.
  void (*correct)(HttpReply& reply, const Json& body);

  const char* facts_route;
  ServerFacts (*read_facts)(const Json& reply);
  /// The body for `/tokenize`.
  Json (*ask_to_tokenize)(const std::string& text);
  /// The field of a request that chooses among the server's models, if there is one.
  const char* model_field = nullptr;
  /// The first of these that exists tells the usable context.
  std::array<const char*, 2> limits_routes{};
  std::optional<int> (*read_usable_context)(const Json& reply) = nullptr;
  /// For a server that is launched for one kind of log-probability. `ask` posts to `route`.
  std::optional<LogprobKind> (*find_logprobs)(
      const ServerFacts& facts, const std::function<Json(const Json&)>& ask) = nullptr;
};

extern const Protocol vllm_protocol;
extern const Protocol sglang_protocol;
extern const Protocol llama_protocol;

/// Not for `openai`.
const Protocol& protocol_of(ServerKind kind);

/// An address without a route that its user may have added: `/v1`, or this one.
std::string server_root(const std::string& url, std::string_view route);

/// For the protocols themselves.
std::vector<Token> read_ids(const Json& list);
float read_logprob(const Json& value);
ServerFacts read_model_list(const Json& reply);
Json ask_to_tokenize_prompt(const std::string& text);
/// For a server that takes only so many stops. The engine looks for all of them in the reply. A
/// search's step separator comes last, and saves the server the most work.
template <typename Stop>
std::vector<Stop> last_stops(const std::vector<Stop>& stops, std::ptrdiff_t most) {
  return {stops.end() - std::min(most, std::ssize(stops)), stops.end()};
}
/// Makes it a failure that may pass.
void mark_aborted(HttpReply& reply);
/// Makes a success that lacks this member a failure of the server. False if it is no success now.
bool require_member(HttpReply& reply, const Json& body, const char* pointer);
/// For the replies that have `choices`.
void correct_choice(HttpReply& reply, const Json& body);
/// For a finish reason that means neither a whole response nor one at its token limit.
[[noreturn]] void refuse_ending(const Json& reason);
[[noreturn]] void refuse_disagreement();

}  // namespace rollmark
