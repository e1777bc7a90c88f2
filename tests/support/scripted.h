// An engine that writes given turns, and a tool that answers as it is told.
#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <map>
#include <mutex>

#include "rollmark/engine.h"
#include "rollmark/error.h"
#include "rollmark/tool.h"

namespace rollmark {

/// Gives the turn that follows the last one in a request's prompt. An empty turn fails.
class ScriptedEngine final : public Engine {
 public:
  ScriptedEngine(std::vector<std::vector<Token>> turns, std::vector<Token> end_tokens)
      : turns_(std::move(turns)),
        info_{.vocabulary_size = 1 << 20,
              .max_context = 1 << 20,
              .end_tokens = std::move(end_tokens)} {}

  const EngineInfo& info() const override { return info_; }

  std::vector<std::future<Generation>> generate(std::vector<GenerateRequest> requests) override {
    std::vector<std::future<Generation>> futures;
    futures.reserve(requests.size());
    for (const GenerateRequest& request : requests)
      futures.push_back(std::async(std::launch::deferred, [=, this] { return answer(request); }));
    return futures;
  }

  /// What it was asked to continue, in order.
  std::vector<std::vector<Token>> prompts;

 private:
  Generation answer(const GenerateRequest& request) {
    const std::lock_guard lock(mutex_);
    prompts.push_back(request.prompt);
    // A conversation's prompts grow with each turn.
    const std::size_t turn =
        turn_at_.try_emplace(request.prompt.size(), turn_at_.size()).first->second;
    std::vector<Token> ids = turns_.at(turn);
    if (ids.empty()) throw Error(ErrorCode::system, "the engine broke");
    const bool is_cut = std::ssize(ids) > request.sampling.max_tokens;
    if (is_cut) ids.resize(request.sampling.max_tokens);
    return {.segment = {.origin = Origin::sampled,
                        .ids = ids,
                        .logprobs = std::vector<float>(ids.size(), -0.5F)},
            .finish_reason = is_cut ? FinishReason::length : FinishReason::stop};
  }

  std::vector<std::vector<Token>> turns_;
  EngineInfo info_;
  std::mutex mutex_;
  std::map<std::size_t, std::size_t> turn_at_;
};

class ScriptedTool final : public Tool {
 public:
  using Call = std::function<ToolResult(const std::string& arguments, const std::stop_token& stop)>;

  ScriptedTool(std::string schema, Call call)
      : schema_(std::move(schema)), call_(std::move(call)) {}

  std::string schema() const override { return schema_; }
  ToolLimits limits() const override { return own_limits; }

  std::unique_ptr<ToolInstance> create(const ToolContext& context,
                                       std::stop_token /*stop*/) override {
    on_step("create", context);
    ++alive;
    return std::make_unique<Instance>(*this, context);
  }

  ToolLimits own_limits;
  std::optional<double> final_reward;
  /// Hears "create", "reward" and "release", and may throw.
  std::function<void(std::string_view, const ToolContext&)> on_step = [](auto, const auto&) {};
  /// Created and not released.
  std::atomic<int> alive = 0;

 private:
  class Instance final : public ToolInstance {
   public:
    Instance(ScriptedTool& tool, ToolContext context) : tool_(tool), context_(std::move(context)) {}

    ToolResult call(const std::string& arguments, std::stop_token stop) override {
      return tool_.call_(arguments, stop);
    }

    std::optional<double> reward(std::stop_token /*stop*/) override {
      tool_.on_step("reward", context_);
      return tool_.final_reward;
    }

    void release() override {
      --tool_.alive;
      tool_.on_step("release", context_);
    }

   private:
    ScriptedTool& tool_;
    ToolContext context_;
  };

  std::string schema_;
  Call call_;
};

}  // namespace rollmark
