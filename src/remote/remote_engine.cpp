#include "remote/remote_engine.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/seeds.h"
#include "rollout/reward.h"

namespace rollmark {
namespace {

/// The embedded engine draws by the position in the sequence, so a request that continues another
/// may carry the same seed. A server would repeat its draws.
int seed_of(const GenerateRequest& request) {
  const std::uint64_t stream = request.sample ? request.group : request.seed;
  return server_seed(child_seed(stream, request.prompt.size()), request.sample.value_or(0));
}

class RemoteEngine final : public Engine {
 public:
  RemoteEngine(const Protocol& protocol, ServerPool::Options options, RemoteModel model)
      : protocol_(protocol), model_(std::move(model)), pool_(completed(std::move(options))) {}

  const EngineInfo& info() const override { return model_.info; }

  std::vector<std::future<Generation>> generate(std::vector<GenerateRequest> requests) override {
    std::vector<std::future<Generation>> futures;
    for (GenerateRequest& request : requests) {
      auto reply = pool_.post(body_of(request), request.group, request.stop);
      futures.push_back(
          deferred([this, request = std::move(request), reply = std::move(reply)]() mutable {
            return generation_of(request, read(request, reply.get()));
          }));
    }
    return futures;
  }

 private:
  ServerPool::Options completed(ServerPool::Options options) const {
    for (std::string& url : options.urls) url += protocol_.route;
    options.probe =
        dump_json(body_of({.prompt = {0}, .sampling = {.temperature = 0, .max_tokens = 1}}));
    options.correct = protocol_.correct;
    return options;
  }

  Json body_of(GenerateRequest request) const {
    std::vector<Token>& stop_ids = request.sampling.stop_ids;
    if (!request.sampling.ignore_eos)
      std::ranges::copy(info().end_tokens, std::back_inserter(stop_ids));
    std::ranges::sort(stop_ids);
    stop_ids.erase(std::unique(stop_ids.begin(), stop_ids.end()), stop_ids.end());
    Json body = protocol_.write(request, seed_of(request));
    if (!model_.name.empty()) body[protocol_.model_field] = model_.name;
    return body;
  }

  Completion read(const GenerateRequest& request, const Json& reply) const {
    try {
      Completion completion = protocol_.read(reply, request, model_.token_bytes);
      check(request, completion);
      return completion;
    } catch (const Json::exception& error) {
      fail(ErrorCode::system, "The server's reply has another shape ({}). Check --server-kind.",
           error.what());
    }
  }

  void check(const GenerateRequest& request, const Completion& completion) const {
    if (completion.ids.size() != completion.logprobs.size()) {
      fail(ErrorCode::system,
           "The lists in the server's reply differ in length: {} token ids and {} "
           "log-probabilities.",
           completion.ids.size(), completion.logprobs.size());
    }
    if (completion.ids.empty()) fail(ErrorCode::system, "The server's reply has no token.");
    if (const Token id = std::ranges::max(completion.ids); id >= info().vocabulary_size) {
      fail(ErrorCode::model, "The server gave the id {}, but the model's end at {}. Check --model.",
           id, info().vocabulary_size - 1);
    }
    if (completion.prompt_tokens > 0 && completion.prompt_tokens < std::ssize(request.prompt)) {
      fail(ErrorCode::capacity,
           "The server read only {} of the prompt's {} tokens. Set --max-context to its context.",
           completion.prompt_tokens, request.prompt.size());
    }
  }

  /// Servers may run past a stop text or a stop id. What follows it is dropped.
  Generation generation_of(const GenerateRequest& request, Completion completion) const {
    const std::int64_t tokens = std::ssize(request.prompt) + std::ssize(completion.ids) - 1;
    FinishRule rule(request.sampling, info(), model_.token_bytes, request.prompt.size());
    std::optional<FinishReason> finish;
    std::size_t kept = 0;
    while (!finish && kept < completion.ids.size()) finish = rule.after(completion.ids[kept++]);
    // The server may know of an end token that the model's files do not list.
    if (kept == completion.ids.size() && !completion.is_cut) finish = FinishReason::stop;
    completion.ids.resize(kept);
    completion.logprobs.resize(kept);
    if (request.on_token) std::ranges::for_each(completion.ids, request.on_token);
    // Greedy sampling is certain, though servers report the model's own distribution.
    if (request.sampling.temperature == 0 && request.sampling.logprobs != LogprobKind::raw)
      completion.logprobs.assign(kept, 0);
    return {.segment = {.origin = Origin::sampled,
                        .ids = std::move(completion.ids),
                        .logprobs = std::move(completion.logprobs)},
            .finish_reason = finish.value_or(FinishReason::length),
            .computed_tokens = tokens - std::min(completion.cached_tokens, tokens)};
  }

  const Protocol& protocol_;
  RemoteModel model_;
  ServerPool pool_;
};

}  // namespace

std::unique_ptr<Engine> make_remote_engine(const Protocol& protocol, ServerPool::Options options,
                                           RemoteModel model) {
  return std::make_unique<RemoteEngine>(protocol, std::move(options), std::move(model));
}

}  // namespace rollmark
