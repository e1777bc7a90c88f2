// A device that runs out of memory.
#include "device/devices.h"
#include "engine/tiny_model.h"

namespace rollmark {
namespace {

struct Space {
  int rows;
  int pages;
  /// For rows and pages together.
  int both = 10000;
};

class CrampedBlocks final : public Blocks {
 public:
  CrampedBlocks(std::unique_ptr<Blocks> real, Space room) : real_(std::move(real)), room_(room) {}

  Operation load(const EmbeddingBlock& block) override { return real_->load(block); }
  Operation load(const NormBlock& block, NormTarget to) override { return real_->load(block, to); }
  Operation load(const AttentionBlock& block, int at) override { return real_->load(block, at); }
  Operation load(const FeedForwardBlock& block) override { return real_->load(block); }
  void load(const OutputBlock& block) override { real_->load(block); }
  std::size_t page_bytes() const override { return real_->page_bytes(); }

  void begin(const Batch& batch) override {
    if (batch.page_count > room_.pages) throw DeviceFull("no cache", batch.page_count);
    if (batch.row_count() > room_.rows) throw DeviceFull("no pass");
    if (batch.row_count() + batch.page_count > room_.both) throw DeviceFull("no pass");
    real_->begin(batch);
  }

  void read(const OutputRequests& wanted, OutputSink& sink) override { real_->read(wanted, sink); }
  void collect() override { real_->collect(); }

 private:
  std::unique_ptr<Blocks> real_;
  Space room_;
};

class CrampedDevice final : public Device {
 public:
  explicit CrampedDevice(Space room) : room_(room) {}

  std::unique_ptr<Blocks> open(const ModelShape& shape, Dtype dtype) override {
    return std::make_unique<CrampedBlocks>(real_->open(shape, dtype), room_);
  }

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

}  // namespace
}  // namespace rollmark
