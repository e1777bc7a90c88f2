#include <set>
#include <thread>

#include "engine/generation_job.h"
#include "engine/tiny_model.h"

namespace rollmark {
namespace {

using Tokens = std::vector<Token>;

GenerateRequest request(int prompt_size, int max_tokens, std::uint64_t seed = 0) {
  GenerateRequest made{.prompt = {}, .seed = seed};
  made.sampling = {.temperature = 1, .top_p = 0.95, .max_tokens = max_tokens, .ignore_eos = true};
  for (int i = 0; i < prompt_size; ++i) made.prompt.push_back(i < 20 ? i : i * prompt_size % 97);
  return made;
}

/// Four prompts, three of them with a common start, and five samples of each.
std::vector<GenerateRequest> groups() {
  std::vector<GenerateRequest> requests;
  for (const int prompt_size : {37, 48, 1, 65}) {
    for (int sample = 0; sample < 5; ++sample) {
      requests.push_back(request(prompt_size, 20 + 7 * sample, requests.size()));
    }
  }
  return requests;
}

struct Outcome {
  std::vector<std::pair<Tokens, std::vector<float>>> samples;
  std::int64_t computed = 0;
};

Outcome run(Engine& engine, std::vector<GenerateRequest> requests) {
  Outcome outcome;
  for (auto& future : engine.generate(std::move(requests))) {
    const Generation result = future.get();
    outcome.samples.emplace_back(result.segment.ids, result.segment.logprobs);
    outcome.computed += result.computed_tokens;
  }
  return outcome;
}

/// Makes a request write the given tokens.
void dictate(GenerateRequest& made, const Tokens& script) {
  made.sampling.processors = {[script](std::span<const Token> generated, std::span<float> logits) {
    logits[script.at(generated.size())] = 1000;
  }};
}

class EngineTest : public testing::Test {
 protected:
  Generation generate(const GenerateRequest& made) const {
    return engine->generate({made})[0].get();
  }

  const TinyModel model;
  std::unique_ptr<DecoderEngine> engine = model.engine();
};

TEST_F(EngineTest, SamplesNothingFromWeightsThatWereReplacedOnlyInPart) {
  const Tokens before = generate(request(37, 20)).segment.ids;
  Checkpoint damaged = model.checkpoint();
  const std::string name = "model.layers.1.mlp.up_proj.weight";
  StoredTensor beyond_the_file = damaged.tensor(name, {96, 64});
  beyond_the_file.offset += 1 << 30;
  damaged.put(name, beyond_the_file);

  EXPECT_THROW(engine->replace_weights(model.config(), damaged), Error);
  EXPECT_THROW(generate(request(37, 20)), Error);
  engine->replace_weights(model.config(), model.checkpoint());
  EXPECT_EQ(generate(request(37, 20)).segment.ids, before);
}

TEST_F(EngineTest, AWaitingHistoryOutlastsOtherRequestsUntilItsLeaseEnds) {
  std::stop_source lease;
  GenerateRequest waiting = request(60, 1);
  waiting.keep_cached = false;
  waiting.keep_until = lease.get_token();
  GenerateRequest other = request(1, 100);
  other.keep_cached = false;
  generate(waiting);
  generate(other);
  waiting.keep_until = {};
  EXPECT_EQ(generate(waiting).computed_tokens, 1);
  lease.request_stop();
  other.sampling.max_tokens = 200;
  generate(other);
  EXPECT_GT(generate(waiting).computed_tokens, 40);
}

/// Samples of one prompt that start alike, and part at many places.
std::vector<GenerateRequest> alike_samples(double temperature, const std::stop_token& lease = {}) {
  std::vector<GenerateRequest> requests;
  for (int sample = 0; sample < 60; ++sample) {
    GenerateRequest& made = requests.emplace_back(request(37, 10 + sample % 20, sample));
    made.sampling.temperature = temperature;
    made.keep_until = lease;
  }
  return requests;
}

Outcome run_in_turn(Engine& engine, const std::vector<GenerateRequest>& requests) {
  Outcome all;
  for (const GenerateRequest& made : requests) {
    const Outcome one = run(engine, {made});
    all.samples.push_back(one.samples[0]);
    all.computed += one.computed;
  }
  return all;
}

TEST_F(EngineTest, LaterSamplesUnderALeaseComputeOnlyWhereTheyDiffer) {
  const std::stop_source lease;
  for (const double temperature : {0.1, 0.0, 0.2}) {
    const Outcome together = run(*model.engine(), alike_samples(temperature));
    const Outcome apart = run_in_turn(*model.engine(), alike_samples(temperature));
    const Outcome leased = run_in_turn(*engine, alike_samples(temperature, lease.get_token()));
    EXPECT_EQ(leased.samples, together.samples);
    EXPECT_LE(leased.computed, together.computed + 60);
    EXPECT_GT(apart.computed, together.computed + 120) << "the samples share too little";
  }
}

TEST_F(EngineTest, NewWeightsEndTheReuseOfDraws) {
  const std::stop_source lease;
  const GenerateRequest made = alike_samples(0, lease.get_token())[0];
  generate(made);
  EXPECT_EQ(generate(made).computed_tokens, 0);
  engine->replace_weights(model.config(), model.checkpoint());
  EXPECT_EQ(generate(made).computed_tokens, 37 + 9);
}

TEST_F(EngineTest, DrawsAreReusedOnlyUnderTheSameOptions) {
  const std::stop_source lease;
  const GenerateRequest first = alike_samples(0.5, lease.get_token())[0];
  std::vector<GenerateRequest> others(6, first);
  others[0].sampling.top_k = 2;
  others[1].sampling.top_p = 0.5;
  others[2].sampling.min_p = 0.5;
  others[3].sampling.logprobs = LogprobKind::processed;
  others[4].sampling.best_logprobs = true;
  dictate(others[5], Tokens(10, 7));
  const auto shown = [](const Segment& one) {
    return std::tuple(one.ids, one.logprobs, one.best_logprobs);
  };
  const auto usual = shown(generate(first).segment);
  for (const GenerateRequest& other : others) {
    const auto alone = shown(model.engine()->generate({other})[0].get().segment);
    EXPECT_NE(alone, usual);
    EXPECT_EQ(shown(generate(other).segment), alone);
  }
}

TEST_F(EngineTest, DrawsFromBeforeARestartAreNotReused) {
  const JobLimits limits{.info = engine->info(), .token_bytes = {}, .short_context = 200};
  const std::stop_source lease;
  const GenerateRequest made = alike_samples(0, lease.get_token())[0];
  const std::vector<float> logits = normal_values(TinyModel::vocabulary, 1, 1);
  Sampler sampler;
  for (const bool has_new_weights : {false, true}) {
    GenerationJob earlier(made, limits);
    earlier.take_logits(0, logits, sampler);
    if (has_new_weights) earlier.restart();
    earlier.take_logits(0, logits, sampler);
    KnownDraws known;
    earlier.leave_draws(known);
    GenerationJob later(made, limits);
    later.reuse_draws(known);
    EXPECT_EQ(later.generated().size(), has_new_weights ? 0 : 2);
  }
}

TEST_F(EngineTest, SameSeedGivesSameBitsWhateverTheThreadsBatchAndCache) {
  for (const Dtype dtype : {Dtype::f32, Dtype::bf16, Dtype::f16, Dtype::int8}) {
    const Outcome expected =
        run(*model.engine({.model = "", .dtype = dtype, .threads = 1}), groups());
    EXPECT_EQ(std::set(expected.samples.begin(), expected.samples.end()).size(), 20);
    for (const int batch_tokens : {1, 7, 64, 1000}) {
      const auto other =
          model.engine({.model = "", .dtype = dtype, .threads = 2, .batch_tokens = batch_tokens});
      EXPECT_EQ(run(*other, groups()).samples, expected.samples) << batch_tokens;
    }
    const std::uint64_t eight_pages = TinyModel::page_bytes * (dtype == Dtype::f32 ? 8 : 4);
    const Outcome cramped =
        run(*model.engine({.model = "", .dtype = dtype, .kv_memory = eight_pages}), groups());
    EXPECT_EQ(cramped.samples, expected.samples);
    EXPECT_GT(cramped.computed, expected.computed) << "nothing was evicted";
  }
}

TEST_F(EngineTest, CallersOnManyThreadsGetWhatTheyWouldAlone) {
  const Outcome expected = run(*model.engine(), groups());
  std::vector<std::jthread> callers;
  callers.reserve(expected.samples.size());
  for (std::size_t i = 0; i < expected.samples.size(); ++i) {
    callers.emplace_back(
        [&, i] { EXPECT_EQ(run(*engine, {groups()[i]}).samples[0], expected.samples[i]); });
  }
}

TEST_F(EngineTest, AGroupComputesItsPromptOnce) {
  std::vector<GenerateRequest> requests;
  for (Token sample = 0; sample < 16; ++sample) {
    requests.push_back(request(50, 10));
    dictate(requests.back(), Tokens(10, sample));
  }
  // The last token of a response is never run.
  EXPECT_EQ(run(*model.engine({.model = "", .batch_tokens = 24}), requests).computed, 50 + 16 * 9);
}

TEST_F(EngineTest, AContinuationComputesOnlyWhatIsNew) {
  const Tokens whole = run(*model.engine(), {request(21, 30)}).samples[0].first;
  GenerateRequest next = request(21, 10);
  std::ranges::copy(generate(next).segment.ids, std::back_inserter(next.prompt));
  next.sampling.max_tokens = 20;
  const Generation rest = generate(next);
  EXPECT_EQ(rest.computed_tokens, 20);
  EXPECT_EQ(rest.segment.ids, Tokens(whole.begin() + 10, whole.end()));
}

TEST_F(EngineTest, AResponseEndsWithTheTokenThatStopsIt) {
  GenerateRequest made = request(5, 7);
  dictate(made, {1, 2, 3, 4, 0, 5, 6});
  EXPECT_EQ(generate(made).finish_reason, FinishReason::length);
  made.sampling.ignore_eos = false;
  EXPECT_EQ(generate(made).segment.ids, (Tokens{1, 2, 3, 4, 0}));
  made.sampling.stop = {"bd", "cde"};
  EXPECT_EQ(generate(made).segment.ids, (Tokens{1, 2, 3, 4}));
  made.sampling.stop_ids = {2};
  made.sampling.max_tokens = 2;
  EXPECT_EQ(generate(made).finish_reason, FinishReason::stop);
}

TEST_F(EngineTest, TheContextCutsAResponse) {
  const Generation result = generate(request(TinyModel::context - 3, 50));
  EXPECT_EQ(result.segment.ids.size(), 3);
  EXPECT_EQ(result.finish_reason, FinishReason::length);
}

TEST_F(EngineTest, ABadRequestFailsAlone) {
  std::vector requests{request(0, 5),   request(TinyModel::context, 5),
                       request(5, 5),   request(5, 5),
                       request(30, 10), request(30, 3)};
  requests[2].prompt[1] = TinyModel::vocabulary;
  dictate(requests[3], {1, 2});
  engine = model.engine({.model = "", .kv_memory = 2 * TinyModel::page_bytes});
  auto futures = engine->generate(requests);
  EXPECT_THAT([&] { futures[0].get(); }, fails_with("no tokens"));
  EXPECT_THAT([&] { futures[1].get(); }, fails_with("context of 200"));
  EXPECT_THAT([&] { futures[2].get(); }, fails_with("token id 100"));
  EXPECT_THROW(futures[3].get(), std::out_of_range);
  EXPECT_THAT([&] { futures[4].get(); }, fails_with("--kv-memory"));
  EXPECT_EQ(futures[5].get().segment.ids.size(), 3);
}

TEST_F(EngineTest, CancellingOneRequestLeavesItsSiblings) {
  std::vector<GenerateRequest> requests = groups();
  const Outcome expected = run(*model.engine(), requests);
  std::stop_source source;
  requests[0].stop = source.get_token();
  requests[0].sampling.processors = {[&](std::span<const Token> generated, std::span<float>) {
    if (generated.size() == 3) source.request_stop();
  }};
  auto futures = engine->generate(requests);
  EXPECT_THAT([&] { futures[0].get(); }, fails_with("interrupted"));
  for (std::size_t i = 1; i < futures.size(); ++i) {
    EXPECT_EQ(futures[i].get().segment.ids, expected.samples[i].first);
  }
}

TEST_F(EngineTest, ClosingTheEngineAnswersEveryFuture) {
  std::vector<GenerateRequest> requests(300, request(10, 190));
  for (std::size_t i = 0; i < requests.size(); ++i) requests[i].seed = i;
  engine = model.engine({.model = "", .batch_tokens = 1});
  auto futures = engine->generate(requests);
  engine.reset();
  for (const auto& future : futures) {
    ASSERT_EQ(future.wait_for(std::chrono::seconds(0)), std::future_status::ready);
  }
  EXPECT_THROW(futures.back().get(), Error);
}

}  // namespace
}  // namespace rollmark
