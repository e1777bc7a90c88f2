#include "remote/survey.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "core/fail.h"
#include "core/workers.h"
#include "remote/retrying.h"

namespace rollmark {
namespace {

constexpr double longest_wait = 5;
constexpr int most_tries = 4;
/// Plain words, which runtimes that share a vocabulary all split alike.
constexpr const char* sample_text = "The answer to this problem is not a number";

class Interview {
 public:
  Interview(const Protocol& protocol, const ServerPool::Options& options, const std::string& url,
            std::stop_token stop)
      : protocol_(protocol),
        options_(options),
        root_(server_root(url, protocol.route)),
        stop_(std::move(stop)) {}

  /// Nothing if the server cannot be reached. Routers and proxies may not pass these routes on.
  std::optional<ServerFacts> facts(const Encode& encode) {
    const HttpReply reply = ask(protocol_.facts_route, "");
    if (reply.is_unreachable) return std::nullopt;
    if (reply.status != 200) return ServerFacts();
    try {
      ServerFacts facts = protocol_.read_facts(object_in(without_key(reply.body, options_.key)));
      if (facts.max_context) check_vocabulary(encode);
      return facts;
    } catch (const Json::exception&) {
      return ServerFacts();
    }
  }

 private:
  HttpReply ask(const char* route, const std::string& body) {
    const HttpRequest request = json_request(root_ + route, body, options_.key,
                                             std::min(options_.timeout_seconds, longest_wait));
    const auto end_of_patience = in_seconds(options_.patience_seconds);
    for (int tries = 1;; ++tries) {
      HttpReply reply = connection_.send(request, stop_);
      const bool is_done = reply.status == 200 || reply.status == 501 || reply.is_unreachable;
      const bool is_loading = reply.status == 503 && Roster::Clock::now() < end_of_patience;
      if (is_done || !may_pass(reply) || (tries >= most_tries && !is_loading)) return reply;
      std::this_thread::sleep_until(in_seconds(back_off(tries, 0.05, 0.5)));
    }
  }

  void check_vocabulary(const Encode& encode) {
    const HttpReply reply = ask("/tokenize", dump_json(protocol_.ask_to_tokenize(sample_text)));
    const Json body = object_in(reply.body);
    if (reply.status != 200 || !body.contains("tokens") || !body["tokens"].is_array()) return;
    if (body["tokens"] == Json(encode(sample_text))) return;
    fail(ErrorCode::model,
         "{}: its model has another vocabulary than the tokenizer here, so every id would be "
         "wrong. Name the model that it serves with --model.",
         root_);
  }

  const Protocol& protocol_;
  const ServerPool::Options& options_;
  std::string root_;
  std::stop_token stop_;
  HttpConnection connection_;
};

}  // namespace

ServerFacts survey(const Protocol& protocol, const ServerPool::Options& options,
                   const Encode& encode, const std::stop_token& stop) {
  constexpr std::size_t most_threads = 64;
  std::vector<std::optional<ServerFacts>> answers(options.urls.size());
  std::stop_source abandon;
  const std::stop_callback forward(stop, [&abandon] { abandon.request_stop(); });
  for_each_index(answers.size(), most_threads, abandon, [&](std::size_t i) {
    answers[i] = Interview(protocol, options, options.urls[i], abandon.get_token()).facts(encode);
  });
  std::erase(answers, std::nullopt);
  if (answers.empty()) {
    throw ServersDown(fmt::format(
        "No server works. Nothing answers at {}: start the server, or correct --server.",
        options.urls[0]));
  }
  ServerFacts all;
  for (const std::optional<ServerFacts>& facts : answers) {
    if (all.models.empty()) all.models = facts->models;
    if (facts->max_context && *facts->max_context < all.max_context.value_or(INT_MAX))
      all.max_context = facts->max_context;
  }
  return all;
}

}  // namespace rollmark
