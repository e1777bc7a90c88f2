#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "device/cpu/activations.h"
#include "device/cpu/compute_pool.h"
#include "device/cpu/matmul.h"
#include "device/cpu/weight_rows.h"
#include "device/model_data.h"

namespace rollmark::cpu {

/// What the linear layers of one model share. One thread at a time may use it.
class Products {
 public:
  Products(ComputePool& pool, Precision precision);

  ComputePool& pool() const { return pool_; }
  Precision precision() const { return precision_; }
  Matmul& for_inputs(int inputs);

 private:
  ComputePool& pool_;
  Precision precision_;
  std::map<int, std::unique_ptr<Matmul>> by_depth_;
};

/// A linear layer on packed weights. Each thread takes whole panels and finishes their sums
/// while they are in its cache.
class Linear {
 public:
  Linear(Products& products, const WeightRows& weights);

  /// A layer that gives function(gate x) * (up x).
  static Linear gated(Products& products, const WeightRows& gate, const WeightRows& up,
                      Nonlinearity function = Nonlinearity::silu);
  /// A layer that gives gelu(weights x).
  static Linear with_gelu(Products& products, const WeightRows& weights);

  /// output = the layer's result.
  void apply(Activations& input, Matrix& output) const;
  void apply(Activations& input, Activations& output) const;
  /// output += the layer's result.
  void add_to(Activations& input, Matrix& output) const;

 private:
  using Sink = std::function<void(ConstRows results, const Area& area)>;

  void pack_panel(const WeightRows& weights, int panel, Memory& staging);
  void quantise_row(std::span<float> row, int output, std::byte* to);
  /// A tile that can be computed in its place in `direct` does not go to the sink.
  void run(Activations& input, const Sink& sink, Matrix* direct = nullptr) const;
  void prefetch_scales(int panel) const;
  void finish_tile(Rows sums, const Activations& input, int panel, int first_row, int rows) const;

  Products* products_;
  Matmul* matmul_;
  int outputs_;
  int panels_;
  /// If set, each panel holds half a panel of gates and then their partners.
  std::optional<Nonlinearity> gating_;
  bool has_gelu_ = false;
  Memory packed_;
  std::vector<float> bias_;
  /// For int8, one of each for each output: see `ColumnScales`.
  std::vector<float> scales_;
  std::vector<std::int32_t> excess_;
};

}  // namespace rollmark::cpu
