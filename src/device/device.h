// All that an engine asks of the hardware. The torch plug-in is built against this header, so it
// and what it includes need nothing but the standard library.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>

#include "device/batch.h"
#include "device/model_data.h"
#include "rollmark/error.h"
#include "rollout/evaluator.h"

namespace rollmark {

struct Draw {
  Token token;
  float logprob;
};

struct LogitsRequest {
  /// An index into the batch's outputs.
  int output;
  /// Null if only the likeliest token's log-probability is wanted.
  const SamplingOptions* sampling;
  /// In [0, 1). It decides the draw.
  double uniform;
};

struct StateRequest {
  int row;
  /// Gives the readout and the head. Those of one `request` are neighbours.
  const EvaluateRequest* request;
};

/// What is read from a pass.
struct OutputRequests {
  /// Ordered by output.
  std::vector<LogitsRequest> logits{};
  std::vector<StateRequest> states{};
};

/// Receives each output, by the index of its request. A pass that throws `DeviceFull` gives none.
class OutputSink {
 public:
  virtual ~OutputSink() = default;

  /// A device gives one of these two for each request. Logits may come from several threads at
  /// once, each with a `worker` of its own. `best_logprob` is NaN if the logits are not numbers.
  virtual void take_logits(int /*index*/, std::span<const float> /*logits*/, int /*worker*/) {}
  virtual void take_draw(int /*index*/, Draw /*draw*/, float /*best_logprob*/) {}

  /// A request's come in order. Where it pools, one may be the sum or the maximum of several.
  virtual void take_state(int index, std::span<const float> state) = 0;
};

/// The device's memory ran out. A smaller batch or cache may fit. The cache's content is lost.
class DeviceFull : public Error {
 public:
  explicit DeviceFull(const std::string& message, std::optional<int> pages = {})
      : Error(ErrorCode::capacity, message), cache_pages(pages) {}

  /// The pages that the cache failed to grow to, if that was the cause.
  std::optional<int> cache_pages;
};

/// A decoder's weights and the memory of its cache. One thread at a time may use it.
class DeviceDecoder {
 public:
  virtual ~DeviceDecoder() = default;

  virtual std::size_t page_bytes() const = 0;
  /// Throws `cancelled` between two layers once `stop` is requested.
  virtual void run(const Batch& batch, const OutputRequests& wanted, OutputSink& sink,
                   const std::stop_token& stop) = 0;
};

struct EncoderInput {
  std::span<const Token> tokens;
  /// Where the second text of a pair starts, or 0.
  int second_text;

  bool is_in_second_text(int position) const { return second_text > 0 && position >= second_text; }
};

/// An encoder's weights. One thread at a time may use it.
class DeviceEncoder {
 public:
  virtual ~DeviceEncoder() = default;

  /// There is a row for each token, one text after another.
  virtual void run(std::span<const EncoderInput> texts, const OutputRequests& wanted,
                   OutputSink& sink, const std::stop_token& stop) = 0;
};

/// It must outlive what it loads.
class Device {
 public:
  virtual ~Device() = default;

  virtual std::unique_ptr<DeviceDecoder> load(const DecoderConfig& config,
                                              const DecoderTensors& tensors, Dtype dtype,
                                              const std::stop_token& stop) = 0;
  virtual std::unique_ptr<DeviceEncoder> load(const EncoderConfig& config,
                                              const EncoderTensors& tensors, Dtype dtype,
                                              const std::stop_token& stop) = 0;

  /// The most threads that give logits at once.
  virtual int workers() const { return 1; }
  /// Nothing if its memory is the host's.
  virtual std::optional<std::uint64_t> free_bytes() const { return std::nullopt; }

  /// A model holds it for a whole pass, so that the pass's time and memory are that model's alone.
  std::unique_lock<std::mutex> take_turn() { return std::unique_lock(pass_); }

 private:
  std::mutex pass_;
};

/// What the plug-in exports as `rollmark_torch_open`. `gpu` is -1 for the CPU.
using OpenTorchDevice = void(int gpu, int threads, std::shared_ptr<Device>& opened);

}  // namespace rollmark
