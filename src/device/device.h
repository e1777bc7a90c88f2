// All that an engine asks of the hardware. The torch plug-in is built against this header, so it
// and what it includes need nothing but the standard library.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>

#include "device/batch.h"
#include "device/model_data.h"
#include "device/turns.h"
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

/// One step of a pass, with its weights. It acts on the pass that its Blocks has begun.
using Operation = std::function<void()>;

/// Where a norm's result goes. The next block reads it in both cases.
enum class NormTarget { input, state };

/// A device's side of one model: its operations, its cache, and the state of a pass. It knows no
/// family, and no order of blocks. One thread at a time may use it and its operations.
class Blocks {
 public:
  virtual ~Blocks() = default;

  /// Each loads a block's weights. Those after the norm add their results to the state.
  virtual Operation load(const EmbeddingBlock& block) = 0;
  /// With no norm, the next block reads the state as it is.
  virtual Operation load(const std::optional<NormBlock>& block, NormTarget target) = 0;
  /// `layer` counts the blocks of its own kind.
  virtual Operation load(const AttentionBlock& block, int layer) = 0;
  virtual Operation load(const RecurrentBlock& block, int layer) = 0;
  virtual Operation load(const FeedForwardBlock& block) = 0;
  /// It applies its own norm, since its router reads the result in f32.
  virtual Operation load(const ExpertsBlock& block, const NormBlock& norm) = 0;
  /// The blocks after it work on each row by itself, so a device may leave out the unread rows.
  virtual Operation drop_unread_rows() = 0;
  /// Comes last. The weights that were given may change once it has returned.
  virtual void load(const OutputBlock& block) = 0;

  virtual std::size_t page_bytes() const = 0;
  /// Of one recurrent state. 0 if the model has none.
  virtual std::size_t state_bytes() const = 0;
  /// Frees the cache and the buffers of a pass. The next pass has an empty cache.
  virtual void release_cache() {}

  /// A pass is `plan`, `submit` and `collect`. `plan` reads no token, so on an asynchronous device
  /// it may come before the `collect` that draws them.
  virtual void plan(const Batch& /*batch*/, const OutputRequests& /*wanted*/) {}
  /// `forward` runs the operations. A device that has recorded them need not call it.
  /// An asynchronous device reads only the batch's tokens here, and keeps none of the arguments.
  virtual void submit(const Batch& batch, const OutputRequests& wanted,
                      const Operation& forward) = 0;
  /// Only this waits for a GPU.
  virtual void collect(OutputSink& sink) = 0;
};

/// It must outlive what it opens.
class Device {
 public:
  virtual ~Device() = default;

  virtual std::unique_ptr<Blocks> open(const ModelShape& shape, Dtype dtype) = 0;

  /// The most threads that give logits at once.
  virtual int workers() const { return 1; }
  /// Nothing if its memory is the host's.
  virtual std::optional<std::uint64_t> free_bytes() const { return std::nullopt; }
  /// Whether the host is free between `submit` and `collect`.
  virtual bool is_asynchronous() const { return false; }

  /// Whether a row's logits have the same bits in any batch. It then gives logits, not draws.
  virtual bool is_batch_invariant() const { return false; }

  /// A model holds it for a whole pass, so that the pass's time and memory are that model's alone.
  std::unique_lock<Turns> take_turn() { return std::unique_lock(pass_); }

 private:
  Turns pass_;
};

using Warn = std::function<void(const std::string&)>;

/// What the plug-in exports as `rollmark_torch_open`. `gpu` is -1 for the CPU.
using OpenTorchDevice = void(int gpu, int threads, const Warn& warn,
                             std::shared_ptr<Device>& opened);

}  // namespace rollmark
