#include "remote/server_probe.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/fail.h"
#include "base/strings.h"
#include "base/workers.h"
#include "remote/retrying.h"
#include "rollout/names.h"

namespace rollmark {
namespace {

constexpr double longest_wait = 5;
constexpr int most_tries = 4;
/// Plain words, which runtimes that share a vocabulary all split alike.
constexpr const char* sample_text = "The answer to this problem is not a number";

struct Findings {
  bool is_reachable = false;
  /// Also if only to say that it has no such route.
  bool has_answered = false;
  ServerFacts facts{};
};

bool is_final(const HttpReply& reply) {
  return reply.status == 200 || reply.status == 501 || !may_pass(reply);
}

void lower_to(const std::optional<int>& limit, std::optional<int>& least) {
  if (limit) least = std::min(*limit, least.value_or(*limit));
}

void check_models(const ServerFacts& one, const ServerFacts& others) {
  if (one.models.empty() || others.models.empty() || one.models == others.models) return;
  fail(ErrorCode::model,
       "it serves {}, and another server {}. Launch all on one model, under one name.",
       excerpt(joined(one.models, ", "), 300), excerpt(joined(others.models, ", "), 300));
}

void check_context(const ServerFacts& facts, int context) {
  if (facts.max_context.value_or(context) >= context) return;
  fail(ErrorCode::usage,
       "The run's --max-context is {}, but the server's context is {} tokens. Launch the server "
       "with a longer one, or start a run with a shorter one.",
       context, *facts.max_context);
}

class Interview {
 public:
  Interview(const Protocol& protocol, const ServerPool::Options& options, std::string root,
            std::stop_token stop)
      : protocol_(protocol), options_(options), root_(std::move(root)), stop_(std::move(stop)) {}

  /// Routers and proxies may not pass these routes on.
  Findings hold(const ExpectedServer& expected) {
    const HttpReply reply = ask(protocol_.facts_route, "");
    Findings findings{.is_reachable = !reply.is_unreachable, .has_answered = is_final(reply)};
    if (reply.status != 200) return findings;
    try {
      findings.facts = protocol_.read_facts(object_in(without_key(reply.body, options_.key.value)));
    } catch (const Json::exception&) {
      return findings;
    }
    std::ranges::sort(findings.facts.models);
    findings.facts.usable_context = usable_context();
    if (findings.facts.max_context) findings.has_answered = check_vocabulary(expected);
    if (expected.logprobs) check_logprobs(findings.facts, *expected.logprobs);
    return findings;
  }

 private:
  HttpReply ask(const char* route, const std::string& body) {
    const HttpRequest request = json_request(root_ + route, body, options_.key.value,
                                             std::min(options_.timeout_seconds, longest_wait));
    const auto end_of_patience = in_seconds(options_.patience_seconds);
    for (int tries = 1;; ++tries) {
      HttpReply reply = connection_.send(request, stop_);
      const bool is_done = is_final(reply) || reply.is_unreachable;
      const bool is_loading = reply.status == 503 && LoadBalancer::Clock::now() < end_of_patience;
      if (is_done || (tries >= most_tries && !is_loading)) return reply;
      std::this_thread::sleep_until(in_seconds(back_off(tries, 0.05, 0.5)));
    }
  }

  std::optional<int> usable_context() {
    for (const char* route : protocol_.limits_routes) {
      if (route == nullptr) break;
      const HttpReply reply = ask(route, "");
      if (reply.status == 200) return protocol_.read_usable_context(object_in(reply.body));
    }
    return std::nullopt;
  }

  /// False if it gave no answer.
  bool check_vocabulary(const ExpectedServer& expected) {
    const HttpReply reply = ask("/tokenize", dump_json(protocol_.ask_to_tokenize(sample_text)));
    const Json body = object_in(reply.body);
    if (reply.status != 200 || !body.contains("tokens") || !body["tokens"].is_array())
      return is_final(reply);
    if (body["tokens"] == Json(expected.encode(sample_text))) return true;
    fail(ErrorCode::model,
         "its model has another vocabulary than the tokenizer here, so every id would be wrong. "
         "Name the model that it serves.");
  }

  void check_logprobs(const ServerFacts& facts, LogprobKind stated) {
    if (protocol_.find_logprobs == nullptr) return;
    const auto post = [this](const Json& body) {
      return object_in(ask(protocol_.route, dump_json(body)).body);
    };
    const LogprobKind found = protocol_.find_logprobs(facts, post).value_or(stated);
    if (found == stated) return;
    fail(ErrorCode::usage,
         "it was launched to give {0} log-probabilities, and not {1} ones. Give --logprobs {0} "
         "--server-logprobs {0}, or launch it again.",
         name_of(found), name_of(stated));
  }

  const Protocol& protocol_;
  const ServerPool::Options& options_;
  std::string root_;
  std::stop_token stop_;
  HttpConnection connection_;
};

}  // namespace

ServerProbe::ServerProbe(const Protocol& protocol, const char* route, ServerPool::Options options,
                         ExpectedServer expected, const std::stop_token& stop)
    : protocol_(&protocol),
      route_(route),
      options_(std::move(options)),
      expected_(std::move(expected)) {
  for (std::string& url : options_.urls) url = server_root(url, route);
  const auto end_of_patience = in_seconds(options_.patience_seconds);
  for (int tries = 1; !ask_all(stop); ++tries) {
    if (LoadBalancer::Clock::now() >= end_of_patience) {
      throw ServersDown(fmt::format(
          "No server works. Nothing answers at {}: start the server, or correct its address.",
          options_.urls[0]));
    }
    if (tries == 1) {
      options_.note(fmt::format("Nothing answers at {}. Waiting for up to {} s.", options_.urls[0],
                                options_.patience_seconds));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
  }
}

bool ServerProbe::ask_all(const std::stop_token& stop) {
  constexpr std::size_t most_threads = 64;
  const std::vector<std::string>& urls = options_.urls;
  std::vector<Findings> all(urls.size());
  InnerStop abandon(stop);
  for_each_index(urls.size(), most_threads, abandon, [&](std::size_t i) {
    Interview interview(*protocol_, options_, urls[i], abandon.get_token());
    all[i] = at_place(urls[i], [&] { return interview.hold(expected_); });
  });
  if (std::ranges::none_of(all, &Findings::is_reachable)) return false;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const ServerFacts& own = all[i].facts;
    if (!all[i].has_answered) options_.unvetted.push_back(i);
    at_place(urls[i], [&] { check_models(own, facts_); });
    if (facts_.models.empty()) {
      facts_.models = own.models;
      facts_.base_source = own.base_source;
      facts_.adapters = own.adapters;
    }
    lower_to(own.max_context, facts_.max_context);
    lower_to(own.usable_context, facts_.usable_context);
  }
  return true;
}

ServerPool::Options ServerProbe::pool_options(int context) const {
  check_context(facts_, context);
  ServerPool::Options options = options_;
  options.vet = [*this, context](const std::string& url, const std::stop_token& stop) {
    const Findings findings =
        Interview(*protocol_, options_, server_root(url, route_), stop).hold(expected_);
    check_models(findings.facts, facts_);
    check_context(findings.facts, context);
  };
  return options;
}

}  // namespace rollmark
