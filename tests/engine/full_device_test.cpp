// A device that runs out of memory.
#include "engine/tiny_model.h"
#include "model/devices.h"

namespace rollmark {
namespace {

struct Space {
  int rows;
  int pages;
  /// For rows and pages together.
  int both = 10000;
};

class CrampedDecoder final : public DeviceDecoder {
 public:
  CrampedDecoder(std::unique_ptr<DeviceDecoder> real, Space room)
      : real_(std::move(real)), room_(room) {}

  std::size_t page_bytes() const override { return real_->page_bytes(); }

  void run(const Batch& batch, const OutputRequests& wanted, OutputSink& sink,
           const std::stop_token& stop) override {
    if (batch.page_count > room_.pages) throw DeviceFull("no cache", batch.page_count);
    if (std::ssize(batch.rows) > room_.rows) throw DeviceFull("no pass");
    if (std::ssize(batch.rows) + batch.page_count > room_.both) throw DeviceFull("no pass");
    real_->run(batch, wanted, sink, stop);
  }

 private:
  std::unique_ptr<DeviceDecoder> real_;
  Space room_;
};

class CrampedDevice final : public Device {
 public:
  explicit CrampedDevice(Space room) : room_(room) {}

  std::unique_ptr<DeviceDecoder> load(const DecoderConfig& config, const DecoderTensors& tensors,
                                      Dtype dtype, const std::stop_token& stop) override {
    return std::make_unique<CrampedDecoder>(real_->load(config, tensors, dtype, stop), room_);
  }

  std::unique_ptr<DeviceEncoder> load(const EncoderConfig& config, const EncoderTensors& tensors,
                                      Dtype dtype, const std::stop_token& stop) override {
    return real_->load(config, tensors, dtype, stop);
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
