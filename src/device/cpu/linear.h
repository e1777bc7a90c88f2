#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "device/cpu/compute_pool.h"
#include "device/cpu/matmul.h"
#include "device/cpu/memory.h"

namespace rollmark::cpu {

/// What the linear layers of one model share. One thread at a time may use it.
class Products {
 public:
  Products(ComputePool& pool, Precision precision) : pool_(pool), precision_(precision) {}

  ComputePool& pool() const { return pool_; }
  Matmul& for_depth(int depth);
  /// The matrix in the type that products read. Valid until the next call.
  const std::byte* as_input(const Matrix& matrix);

 private:
  ComputePool& pool_;
  Precision precision_;
  std::map<int, Matmul> by_depth_;
  Memory narrowed_;
};

/// A weight matrix as a checkpoint has it: one row of `inputs` numbers for each output.
struct WeightRows {
  int outputs = 0;
  int inputs = 0;
  /// Writes `count` rows, from `first` on. Called from several threads.
  std::function<void(int first, int count, float* into)> read;
  /// One for each output, or empty.
  std::vector<float> bias{};
};

/// The matrices' outputs one after another, so that one product serves them all.
WeightRows stacked(const std::vector<WeightRows>& parts);

/// A linear layer on packed weights. Each thread takes whole panels and finishes their sums
/// while they are in its cache.
class Linear {
 public:
  Linear(Products& products, const WeightRows& weights);

  /// A layer that gives silu(gate x) * (up x).
  static Linear gated(Products& products, const WeightRows& gate, const WeightRows& up);
  /// A layer that gives gelu(weights x).
  static Linear with_gelu(Products& products, const WeightRows& weights);

  /// output = the layer's result.
  void apply(const Matrix& input, Matrix& output) const;
  /// output += the layer's result.
  void add_to(const Matrix& input, Matrix& output) const;

 private:
  enum class Finish { store, add };

  void run(const Matrix& input, Matrix& output, Finish finish) const;
  void finish_tile(float* sums, int panel, int first_row, int rows, Matrix& output,
                   Finish finish) const;

  Products* products_;
  Matmul* matmul_;
  int outputs_;
  int panels_;
  /// If set, each panel holds half a panel of gates and then their partners.
  bool gated_ = false;
  bool has_gelu_ = false;
  Memory packed_;
  std::vector<float> bias_;
};

}  // namespace rollmark::cpu
