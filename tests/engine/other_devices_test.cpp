// Devices that run out of memory, or that let the next pass be planned meanwhile. They compute on
// the CPU, so their results must have its bits.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "device/devices.h"
#include "engine/tiny_model.h"

namespace rollmark {
namespace {

struct Space {
  int rows;
  int pages;
  /// For rows and pages together.
  int both = 10000;
  bool is_asynchronous = false;
};

std::atomic<int> passes = 0;
std::atomic<int> passes_planned_meanwhile = 0;

class CrampedBlocks final : public Blocks {
 public:
  CrampedBlocks(std::unique_ptr<Blocks> real, Space room) : real_(std::move(real)), room_(room) {}

  Operation load(const EmbeddingBlock& block) override { return real_->load(block); }
  Operation load(const std::optional<NormBlock>& block, NormTarget to) override {
    return real_->load(block, to);
  }
  Operation load(const RecurrentBlock& block, int at) override { return real_->load(block, at); }
  Operation load(const ExpertsBlock& block, const NormBlock& norm) override {
    return real_->load(block, norm);
  }
  Operation load(const AttentionBlock& block, int at) override { return real_->load(block, at); }
  Operation load(const FeedForwardBlock& block) override { return real_->load(block); }
  Operation drop_unread_rows() override { return real_->drop_unread_rows(); }
  void load(const OutputBlock& block) override { real_->load(block); }
  std::size_t page_bytes() const override { return real_->page_bytes(); }
  std::size_t state_bytes() const override { return real_->state_bytes(); }

  void plan(const Batch& /*batch*/, const OutputRequests& /*wanted*/) override {
    if (is_running_) ++passes_planned_meanwhile;
  }

  void submit(const Batch& batch, const OutputRequests& wanted, const Operation& forward) override {
    if (batch.page_count > room_.pages) throw DeviceFull("no cache", batch.page_count);
    if (batch.row_count() > room_.rows) throw DeviceFull("no pass");
    if (batch.row_count() + batch.page_count > room_.both) throw DeviceFull("no pass");
    real_->submit(batch, wanted, forward);
    is_running_ = true;
    ++passes;
  }

  void collect(OutputSink& sink) override {
    is_running_ = false;
    real_->collect(sink);
  }

 private:
  std::unique_ptr<Blocks> real_;
  Space room_;
  bool is_running_ = false;
};

class CrampedDevice final : public Device {
 public:
  explicit CrampedDevice(Space room) : room_(room) {}

  std::unique_ptr<Blocks> open(const ModelShape& shape, Dtype dtype) override {
    return std::make_unique<CrampedBlocks>(real_->open(shape, dtype), room_);
  }
  bool is_asynchronous() const override { return room_.is_asynchronous; }
  bool is_batch_invariant() const override { return !room_.is_asynchronous; }

 private:
  std::shared_ptr<Device> real_ = open_device(DeviceName("cpu"), 1);
  Space room_;
};

class FullDeviceTest : public testing::Test {
 protected:
  FullDeviceTest() {
    for (int i = 0; i < 12; ++i) {
      requests.push_back({.prompt = std::vector<Token>(20, i % 3),
                          .sampling = {.temperature = 2, .max_tokens = 20, .ignore_eos = true},
                          .seed = 1U + i});
    }
  }

  std::vector<std::future<Generation>> generate_in(Space room) {
    engine = model.engine({}, std::make_shared<CrampedDevice>(room));
    return engine->generate(requests);
  }

  const TinyModel model;
  std::vector<GenerateRequest> requests;
  std::unique_ptr<Engine> engine;
};

TEST_F(FullDeviceTest, ASmallerBatchOrCacheGivesTheSameRollouts) {
  const auto roomy = model.engine();
  for (const Space room :
       {Space{1, 1000}, Space{9, 1000}, Space{1000, 4}, Space{5, 7}, Space{1000, 1000, 15}}) {
    auto wanted = roomy->generate(requests);
    auto found = generate_in(room);
    for (std::size_t i = 0; i < requests.size(); ++i)
      EXPECT_EQ(found[i].get().segment.logprobs, wanted[i].get().segment.logprobs);
  }
}

TEST_F(FullDeviceTest, WhatCannotFitFailsWithItsCause) {
  for (const auto& [room, cause] : {std::pair(Space{0, 1000}, "no pass"),
                                    {Space{1000, 0}, "free some"},
                                    {Space{1000, 1}, "16 tokens that the cache holds"}}) {
    for (auto& future : generate_in(room)) EXPECT_THAT([&] { future.get(); }, fails_with(cause));
  }
}

TEST_F(FullDeviceTest, MostDecodePassesArePlannedWhileTheOneBeforeRuns) {
  passes = passes_planned_meanwhile = 0;
  for (GenerateRequest& request : requests) request.sampling.max_tokens = 100;
  for (auto& future : generate_in({1000, 1000, 10000, true})) future.get();
  EXPECT_GT(passes_planned_meanwhile, 0.9 * passes);
  EXPECT_LT(passes, 110);
}

int between(int low, int high) { return *rc::gen::resize(100, rc::gen::inRange(low, high + 1)); }

/// Few seeds and few tokens make equal sequences common, and so forks at a pending token.
GenerateRequest request_after(std::vector<Token> prompt) {
  prompt.resize(between(1, static_cast<int>(prompt.size())));
  GenerateRequest request{.prompt = prompt, .seed = static_cast<std::uint64_t>(between(0, 5))};
  request.sampling = {.temperature = 50.0 * between(0, 3), .max_tokens = between(1, 24)};
  if (between(0, 1) == 1) request.sampling.processors = {allow_only({0, 1, 2, 3, 4, 5, 6, 7})};
  return request;
}

TEST(Drafts, SavePassesWhereAResponseRepeatsAnEarlierOne) {
  const TinyModel model;
  const GenerateRequest request{
      .prompt = {5, 6, 7}, .sampling = {.temperature = 1, .max_tokens = 120, .ignore_eos = true}};
  for (const Drafting draft : {Drafting::automatic, Drafting::off}) {
    const auto engine = model.engine({.model = "", .draft = draft},
                                     std::make_shared<CrampedDevice>(Space{256, 1000}));
    const Generation first = engine->generate({request})[0].get();
    passes = 0;
    const Generation second = engine->generate({request})[0].get();
    EXPECT_EQ(second.segment.ids, first.segment.ids);
    EXPECT_EQ(second.segment.logprobs, first.segment.logprobs);
    EXPECT_EQ(passes < 40, draft == Drafting::automatic) << passes;
  }
}

// Low temperatures make loops, so that many guesses are right and many are wrong.
RC_GTEST_PROP(Drafts, ChangeNoBitWhateverEndsOrEvictsThem, ()) {
  static const TinyModel model;
  static const auto plain = model.engine({.model = "", .threads = 1, .draft = Drafting::off});
  const auto engine = model.engine({.model = "",
                                    .batch_tokens = between(1, 40),
                                    .kv_memory = between(7, 60) * TinyModel::page_bytes});
  for (int round = 0; round < 2; ++round) {
    std::vector<GenerateRequest> requests(between(1, 6));
    std::vector<std::vector<Token>> streamed(requests.size());
    for (std::size_t i = 0; i < requests.size(); ++i) {
      requests[i] = {
          .prompt = std::vector<Token>(between(1, 20), between(1, 3)),
          .sampling = {.temperature = between(0, 4) * 0.15, .max_tokens = between(1, 80)},
          .seed = static_cast<std::uint64_t>(between(0, 3)),
          .keep_cached = between(0, 2) == 0};
      requests[i].sampling.stop = {std::string(1, static_cast<char>('a' + between(0, 26))) + "e"};
    }
    auto wanted = plain->generate(requests);
    for (std::size_t i = 0; i < requests.size(); ++i)
      requests[i].on_token = [&own = streamed[i]](Token token) { own.push_back(token); };
    auto found = engine->generate(requests);
    for (const auto& future : found) future.wait();
    for (std::size_t i = 0; i < requests.size(); ++i) {
      const Generation one = found[i].get();
      const Generation other = wanted[i].get();
      RC_ASSERT(one.segment.ids == other.segment.ids && streamed[i] == other.segment.ids);
      RC_ASSERT(one.segment.logprobs == other.segment.logprobs);
      RC_ASSERT(one.finish_reason == other.finish_reason);
    }
  }
}

RC_GTEST_PROP(AsynchronousDevice, GivesTheSameBitsWhateverIsSharedEvictedOrCancelled, ()) {
  static const TinyModel model;
  static const auto serial = model.engine({.model = "", .threads = 1});
  const EngineOptions options{.model = "",
                              .batch_tokens = between(1, 40),
                              .kv_memory = between(7, 40) * TinyModel::page_bytes};
  const Space room{between(8, 60), 1000, 10000, true};
  const auto engine = model.engine(options, std::make_shared<CrampedDevice>(room));
  std::vector<Token> history(between(1, 34), 1);
  for (int round = 0; round < 3; ++round) {
    std::vector<GenerateRequest> requests(between(1, 12));
    for (GenerateRequest& request : requests) request = request_after(history);
    const int last = static_cast<int>(history.size()) - 1;
    const EvaluateRequest scoring{.tokens = history, .positions = {last / 2, last}};
    const std::stop_source cancel;
    GenerateRequest cancelled = request_after(history);
    cancelled.stop = cancel.get_token();

    engine->generate({cancelled});
    auto found = engine->generate(requests);
    auto states = engine->evaluate(scoring);
    auto wanted = serial->generate(requests);
    RC_ASSERT(states.get() == serial->evaluate(scoring).get());
    cancel.request_stop();
    for (std::size_t i = 0; i < requests.size(); ++i) {
      const Segment one = found[i].get().segment;
      const Segment other = wanted[i].get().segment;
      RC_ASSERT(one.ids == other.ids);
      RC_ASSERT(one.logprobs == other.logprobs);
      history = requests[i].prompt;
      history.insert(history.end(), one.ids.begin(), one.ids.end());
    }
    if (between(0, 4) == 0) engine->release_cache();
  }
}

}  // namespace
}  // namespace rollmark
