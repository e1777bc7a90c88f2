#include "remote/remote_head.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/seeds.h"
#include "remote/protocols/protocol.h"
#include "rollout/reward.h"

namespace rollmark {
namespace {

/// Texts that start alike go to one server.
std::uint64_t group_of(const std::vector<Token>& tokens) {
  constexpr std::size_t start = 64;
  std::uint64_t group = 0;
  for (std::size_t i = 0; i < std::min(start, tokens.size()); ++i)
    group = child_seed(group, tokens[i]);
  return group;
}

std::vector<float> outputs_of(const Json& list, std::size_t most) {
  std::vector<float> outputs;
  for (const Json& value : list)
    outputs.push_back(static_cast<float>(number_of(value).value_or(NAN)));
  if (outputs.empty() || outputs.size() > most) {
    fail(ErrorCode::model,
         "The server's model has {} outputs, which is not what this reward reads. Check that it "
         "serves the reward model.",
         outputs.size());
  }
  return outputs;
}

/// A server gives a row for every token, or only for those that mark a step.
const Json& row_at(const Json& rows, const std::vector<Token>& tokens, int position) {
  if (rows.size() == tokens.size()) return rows.at(position);
  const Token mark = tokens[position];
  if (std::ssize(rows) != std::ranges::count(tokens, mark)) {
    fail(ErrorCode::model,
         "The server gave {} scores, which is neither one for each token nor one for each step. "
         "Check format=, and the pooler that the server was launched with.",
         rows.size());
  }
  return rows.at(std::count(tokens.begin(), tokens.begin() + position, mark));
}

class RemoteHead final : public Evaluator {
 public:
  RemoteHead(ServerKind kind, HeadScope scope, ServerPool::Options options)
      : kind_(kind), scope_(scope), pool_(completed(std::move(options))) {}

  std::future<std::vector<float>> evaluate(EvaluateRequest request) override {
    if (scope_ == HeadScope::sequence) request.tokens.resize(request.positions.back() + 1);
    if (const auto& meter = request.caller.meter) {
      meter->requested += std::ssize(request.tokens);
      meter->computed += std::ssize(request.tokens);
    }
    auto reply = pool_.post(body_of(request.tokens), group_of(request.tokens), request.caller.stop);
    return deferred([this, request = std::move(request), reply = std::move(reply)]() mutable {
      try {
        return read(request, reply.get());
      } catch (const Json::exception& error) {
        fail(ErrorCode::system, "The server's reply has another shape ({}). Check server_kind=.",
             error.what());
      }
    });
  }

 private:
  ServerPool::Options completed(ServerPool::Options options) const {
    const char* member = kind_ == ServerKind::sglang ? "/embedding" : "/data";
    options.correct = [member](HttpReply& reply, const Json& body) {
      require_member(reply, body, member);
    };
    for (std::string& url : options.urls) url += head_route(scope_);
    options.probe = dump_json(body_of({0}));
    return options;
  }

  Json body_of(const std::vector<Token>& tokens) const {
    if (kind_ == ServerKind::sglang) return {{"input_ids", tokens}};
    Json body = {{"input", tokens}, {"add_special_tokens", false}, {"use_activation", false}};
    if (scope_ == HeadScope::tokens) body["task"] = "token_classify";
    return body;
  }

  std::vector<float> read(const EvaluateRequest& request, const Json& reply) const {
    if (kind_ == ServerKind::sglang) return outputs_of(reply.at("embedding"), 1);
    const Json& result = reply.at("data").at(0);
    if (scope_ == HeadScope::sequence) return outputs_of(result.at("probs"), 1);
    std::vector<float> pairs;
    for (const int position : request.positions) {
      const auto outputs = outputs_of(row_at(result.at("data"), request.tokens, position), 2);
      pairs.push_back(outputs.size() == 1 ? 0 : outputs.front());
      pairs.push_back(outputs.back());
    }
    return pairs;
  }

  ServerKind kind_;
  HeadScope scope_;
  ServerPool pool_;
};

}  // namespace

const char* head_route(HeadScope scope) {
  return scope == HeadScope::sequence ? "/classify" : "/pooling";
}

std::unique_ptr<Evaluator> make_remote_head(ServerKind kind, HeadScope scope,
                                            ServerPool::Options options) {
  return std::make_unique<RemoteHead>(kind, scope, std::move(options));
}

}  // namespace rollmark
