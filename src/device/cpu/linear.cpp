#include "device/cpu/linear.h"

#include <algorithm>

#include "device/batch.h"
#include "device/cpu/encoder_ops.h"
#include "device/cpu/vector_ops.h"
#include "device/dtype.h"

namespace rollmark::cpu {
namespace {

constexpr int half_panel = panel_columns / 2;

/// Some of a matrix's rows, and then zeros up to `count` rows.
WeightRows padded_slice(const WeightRows& whole, int start, int count) {
  const int real = std::min(count, whole.outputs - start);
  WeightRows slice{.outputs = count, .inputs = whole.inputs, .read = {}};
  slice.read = [&whole, start, real](int first, int rows, float* into) {
    std::fill_n(into, static_cast<std::size_t>(rows) * whole.inputs, 0.0F);
    if (first < real) whole.read(start + first, std::min(rows, real - first), into);
  };
  if (!whole.bias.empty()) {
    slice.bias.assign(whole.bias.begin() + start, whole.bias.begin() + start + real);
    slice.bias.resize(count);
  }
  return slice;
}

}  // namespace

Matmul& Products::for_depth(int depth) {
  return by_depth_.try_emplace(depth, depth, precision_, pool_.threads()).first->second;
}

const std::byte* Products::as_input(const Matrix& matrix) {
  if (precision_.input == Dtype::f32) return reinterpret_cast<const std::byte*>(matrix.row(0));
  const auto columns = static_cast<std::size_t>(matrix.columns());
  narrowed_.reserve((matrix.rows() + tile_rows) * columns * size_of(precision_.input));
  narrow({matrix.row(0), matrix.rows() * columns}, precision_.input, narrowed_.data());
  return narrowed_.data();
}

WeightRows stacked(const std::vector<WeightRows>& parts) {
  WeightRows all{.outputs = 0, .inputs = parts.front().inputs, .read = {}};
  for (const WeightRows& part : parts) {
    all.outputs += part.outputs;
    all.bias.insert(all.bias.end(), part.bias.begin(), part.bias.end());
  }
  all.read = [parts](int first, int count, float* into) {
    for (const WeightRows& part : parts) {
      const int rows = std::clamp(part.outputs - first, 0, count);
      if (rows > 0) part.read(first, rows, into);
      into += static_cast<std::size_t>(rows) * part.inputs;
      count -= rows;
      first = std::max(first - part.outputs, 0);
    }
  };
  return all;
}

Linear::Linear(Products& products, const WeightRows& weights)
    : products_(&products),
      matmul_(&products.for_depth(weights.inputs)),
      outputs_(weights.outputs),
      panels_(divide_up(weights.outputs, panel_columns)),
      packed_(panels_ * matmul_->panel_bytes()),
      bias_(weights.bias) {
  if (!bias_.empty()) bias_.resize(static_cast<std::size_t>(panels_) * panel_columns);
  std::vector<Matrix> staging(products.pool().threads());
  products.pool().run(panels_, [&](int panel, int worker) {
    Matrix& rows = staging[worker];
    rows.resize(panel_columns, weights.inputs);
    padded_slice(weights, panel * panel_columns, panel_columns).read(0, panel_columns, rows.row(0));
    matmul_->pack(rows.row(0), packed_.data() + panel * matmul_->panel_bytes());
  });
}

Linear Linear::gated(Products& products, const WeightRows& gate, const WeightRows& up) {
  std::vector<WeightRows> halves;
  for (int start = 0; start < gate.outputs; start += half_panel) {
    halves.push_back(padded_slice(gate, start, half_panel));
    halves.push_back(padded_slice(up, start, half_panel));
  }
  Linear layer(products, stacked(halves));
  layer.outputs_ = gate.outputs;
  layer.gated_ = true;
  return layer;
}

Linear Linear::with_gelu(Products& products, const WeightRows& weights) {
  Linear layer(products, weights);
  layer.has_gelu_ = true;
  return layer;
}

void Linear::apply(const Matrix& input, Matrix& output) const {
  output.resize(input.rows(), outputs_);
  run(input, output, Finish::store);
}

void Linear::add_to(const Matrix& input, Matrix& output) const { run(input, output, Finish::add); }

void Linear::run(const Matrix& input, Matrix& output, Finish finish) const {
  const int tiles = divide_up(input.rows(), tile_rows);
  const int rows_each = divide_up(input.rows(), tiles);
  const int height = matmul_->prepare(rows_each);
  const std::byte* rows = products_->as_input(input);
  const std::size_t row_bytes = matmul_->depth() * size_of(matmul_->precision().input);
  // A panel is best read by one thread only, but a narrow layer must still occupy them all.
  const int shares = std::min(divide_up(4 * products_->pool().threads(), panels_), tiles);

  products_->pool().run(panels_ * shares, [&](int task, int worker) {
    const int panel = task / shares;
    const std::byte* weights = packed_.data() + panel * matmul_->panel_bytes();
    for (int tile = task % shares; tile < tiles; tile += shares) {
      const int first = tile * rows_each;
      float* sums = matmul_->multiply(height, rows + first * row_bytes, weights, worker);
      finish_tile(sums, panel, first, std::min(rows_each, input.rows() - first), output, finish);
    }
  });
}

void Linear::finish_tile(float* sums, int panel, int first_row, int rows, Matrix& output,
                         Finish finish) const {
  const Rows tile{.data = sums, .stride = panel_columns};
  if (!bias_.empty()) {
    const float* bias = &bias_[static_cast<std::size_t>(panel) * panel_columns];
    add_rows({.data = bias, .stride = 0}, tile, rows, panel_columns);
  }
  if (gated_) gate_rows(tile, rows, half_panel);
  if (has_gelu_) gelu({sums, static_cast<std::size_t>(rows) * panel_columns});

  const int width = gated_ ? half_panel : panel_columns;
  const int first_column = panel * width;
  const int columns = std::min(width, outputs_ - first_column);
  const ConstRows from{.data = sums, .stride = panel_columns};
  const Rows to{.data = output.row(first_row) + first_column, .stride = output.columns()};
  if (finish == Finish::add) {
    add_rows(from, to, rows, columns);
  } else {
    copy_rows(from, to, rows, columns);
  }
}

}  // namespace rollmark::cpu
