#pragma once

#include "device/device.h"
#include "model/model_config.h"

namespace rollmark {

/// A model on a device: the one forward pass, of every family. One thread at a time may use it.
class Network {
 public:
  /// Loads the weights. The device must outlive it.
  Network(const ModelConfig& config, const Checkpoint& checkpoint, Device& device,
          std::optional<Dtype> dtype, const std::stop_token& stop);

  /// Checks the new weights, frees the old ones and loads the new. If the load fails, so does each
  /// pass until another succeeds.
  void load(const ModelConfig& config, const Checkpoint& checkpoint, const std::stop_token& stop);

  std::size_t page_bytes() const { return blocks_->page_bytes(); }
  std::size_t state_bytes() const { return blocks_->state_bytes(); }
  void release_cache() { blocks_->release_cache(); }

  /// These three make a pass, as those of `Blocks` do.
  void plan(const Batch& batch, const OutputRequests& wanted) { blocks_->plan(batch, wanted); }
  /// Throws `cancelled` between two blocks once `stop` is requested.
  void submit(const Batch& batch, const OutputRequests& wanted, const std::stop_token& stop);
  void collect(OutputSink& sink) { blocks_->collect(sink); }

 private:
  std::unique_ptr<Blocks> blocks_;
  std::vector<Operation> operations_;
};

}  // namespace rollmark
