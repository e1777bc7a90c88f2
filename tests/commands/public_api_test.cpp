// The real model through the public headers alone.
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "rollmark/engine.h"
#include "rollmark/runner.h"
#include "rollmark/tokenizer.h"
#include "support/support.h"

namespace rollmark {
namespace {

TEST(PublicApi, ProcessorsSteerTheRealModelAndAStopTextMaySpanTokens) {
  const Tokenizer tokenizer(find_tokenizer(real_model));
  const auto engine = load_engine({.model = real_model});
  const std::vector<Token> digits = tokenizer.encode("0123456789");
  const std::vector<Token> script = tokenizer.encode("a 🦜 and more");

  std::vector<GenerateRequest> requests(3,
                                        {.prompt = tokenizer.encode("The capital of France is")});
  for (GenerateRequest& request : requests) request.sampling.max_tokens = 12;
  requests[0].sampling.processors = {allow_only(digits)};
  requests[1].sampling.processors = {logit_bias({{digits[7], 100.0F}})};
  requests[2].sampling.processors = {
      [&](std::span<const Token> generated, std::span<float> logits) {
        logits[script.at(generated.size())] = 1000;
      }};
  requests[2].sampling.stop = {"🦜"};

  auto futures = engine->generate(requests);
  EXPECT_THAT(tokenizer.decode(futures[0].get().segment.ids), testing::MatchesRegex("[0-9]{12}"));
  EXPECT_EQ(tokenizer.decode(futures[1].get().segment.ids), "777777777777");
  EXPECT_EQ(tokenizer.decode(futures[2].get().segment.ids), "a 🦜");
}

TEST(PublicApi, AProcessorThatThrowsFailsItsRolloutsAndNotTheRun) {
  const TempFolder folder;
  RunConfig config{.data = {.paths = {folder.write("problems.jsonl", R"({"prompt": "Hi"})")}},
                   .out = folder.path() / "run",
                   .engine = {.model = real_model},
                   .n = 2};
  config.sampling.processors = {[](auto, auto) { throw std::out_of_range("no such token"); }};
  const Summary summary = Runner(config).run();
  EXPECT_EQ(summary.failed, 2);
  EXPECT_THAT(summary.first_failure, testing::HasSubstr("no such token"));
}

TEST(PublicApi, AnotherBuildOfTheProgramScoresTheKeptRolloutsAgain) {
  const TempFolder folder;
  RunConfig config{.data = {.paths = {folder.write("problems.jsonl", R"({"prompt": "Hi"})")}},
                   .out = folder.path() / "run",
                   .engine = {.model = real_model},
                   .n = 1,
                   .rewards = {"function:own"}};
  config.sampling.max_tokens = 1;
  double value = 1;
  config.reward_functions["own"] = [&value](auto&, auto&, auto&, auto) {
    return std::async([value] { return value; });
  };
  Runner(config).run();
  value = -7;
  EXPECT_EQ(Runner(config).run().mean_reward, 1);
  Json manifest = read_json_object(folder.path() / "run/run.json");
  manifest.at("functions").at("own") = "an earlier build";
  write_json_file(folder.path() / "run/run.json", manifest);
  EXPECT_EQ(Runner(config).run().mean_reward, -7);
}

/// Pays for each turn, and is done after two.
class TwoTurns final : public EnvironmentFactory, public EnvironmentInstance {
 public:
  std::unique_ptr<EnvironmentInstance> create(std::stop_token /*stop*/) override {
    return std::make_unique<TwoTurns>();
  }
  EnvironmentStep respond(const std::string& /*text*/, std::stop_token /*stop*/) override {
    return {.reply = "Again.", .reward = 0.5, .done = ++turns_ == 2};
  }
  std::optional<double> reward(std::stop_token /*stop*/) override { return 10; }

 private:
  int turns_ = 0;
};

TEST(PublicApi, AnEnvironmentRepliesRewardsAndEndsItsEpisodes) {
  const TempFolder folder;
  RunConfig config{.data = {.paths = {folder.write("problems.jsonl", R"({"prompt": "Hi"})")}},
                   .out = folder.path() / "run",
                   .engine = {.model = real_model},
                   .n = 2};
  config.sampling.stop = {" "};
  config.environment.own = std::make_shared<TwoTurns>();
  const Summary summary = Runner(config).run();
  EXPECT_EQ(summary.mean_reward, 11);
  EXPECT_EQ(summary.finish_reasons.at("done"), 2);
}

TEST(PublicApi, AFunctionScoresRowsInMemoryAndItsExceptionFailsOneRow) {
  const std::vector<std::string> rows{R"({"response": "four"})", R"({"response": ""})"};
  RunConfig config{.data = {.paths = {}, .rows = std::make_shared<decltype(rows)>(rows)},
                   .rewards = {"function:size,weight=2"}};
  config.reward_functions["size"] = [](auto&, const Trajectory& trajectory, auto&, auto) {
    if (trajectory.response.empty()) throw std::length_error("it is empty");
    return std::async([size = trajectory.response.size()] { return static_cast<double>(size); });
  };
  const ScoreSummary summary = Runner(config).score([](std::string_view) {});
  EXPECT_EQ(summary.mean_reward, 8);
  EXPECT_EQ(summary.first_failure, "rows[1]: it is empty");
}

}  // namespace
}  // namespace rollmark
