#pragma once

#include <optional>
#include <set>

#include "device/torch/full_attention.h"
#include "device/torch/kernels/attention.h"
#include "device/torch/readout.h"
#include "device/torch/recurrence.h"

namespace rollmark::libtorch {

/// What a pass's launches depend on. Passes that agree in it can replay one graph.
struct PassSizes {
  int rows = 0;
  int outputs = 0;
  int draws = 0;
  bool has_copies = false;

  auto operator<=>(const PassSizes&) const = default;
};

struct PassSettings {
  const ModelShape& shape;
  AttentionLayout layout;
  /// Those of the model's layers.
  const std::set<int>& windows;
  bool allow_graphs;
};

/// The host's work for one pass. It touches no device, and needs no token until `put_tokens`.
class PassPlan {
 public:
  static constexpr int listed_copies = 0;

  PassPlan(const Batch& batch, const OutputRequests& wanted, const PassSettings& settings);

  void put_tokens(const Batch& batch);

  /// Every row is read, as in decoding. Its sizes are then padded, so that few graphs serve all.
  bool is_for_a_graph;
  PassSizes sizes;
  int cache_pages;
  int cache_states;
  Upload upload;
  Upload::Section tokens, positions, segments, are_long, slots, outputs, draws;
  std::vector<PageCopy> copies;
  std::vector<Wave> waves;
  /// By window.
  std::map<int, UploadedPlan> attention;
  std::optional<FullAttention> full_attention;
  std::optional<Readback> readback;

  /// The most that any window's attention has.
  int parts() const;

 private:
  void add_rows(const Batch& batch, bool is_causal);
  void add_draws(const Batch& batch, const OutputRequests& wanted, int vocabulary_size);
};

}  // namespace rollmark::libtorch
