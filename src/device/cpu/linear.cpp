#include "device/cpu/linear.h"

#include <algorithm>
#include <numeric>

#include "device/batch.h"
#include "device/cpu/amx/amx_matmul.h"
#include "device/cpu/bounded/bounded_matmul.h"
#include "device/cpu/bounded/numbers.h"
#include "device/cpu/dnnl_matmul.h"
#include "device/cpu/dot_matmul.h"
#include "device/cpu/float_matmul.h"
#include "device/cpu/instruction_set.h"
#include "device/cpu/nonlinearities.h"
#include "device/cpu/quantise.h"
#include "device/cpu/tile_grid.h"
#include "device/cpu/vector_ops.h"
#include "device/dtype.h"

namespace rollmark::cpu {
namespace {

Rows rows_at(Matrix& matrix, const Area& area) {
  return {.data = matrix.row(area.row) + area.column, .stride = matrix.stride()};
}

}  // namespace

Products::Products(ComputePool& pool, Precision precision) : pool_(pool), precision_(precision) {
  select_instruction_set();
}

Matmul& Products::for_inputs(int inputs) {
  const int depth = round_up(inputs, depth_step);
  std::unique_ptr<Matmul>& matmul = by_depth_[depth];
  if (matmul) return *matmul;
  if (precision_.input == Dtype::f32) {
    matmul = make_float_matmul(depth, precision_.weights, pool_.threads());
  } else if (has_amx()) {
    matmul = make_amx_matmul(depth, precision_.input, pool_.threads());
  } else if (has_dot_product(precision_.input)) {
    matmul = make_dot_matmul(depth, precision_.input, pool_.threads());
  } else if (int8_is_bounded()) {
    matmul = make_bounded_matmul(depth, pool_.threads());
  } else {
    matmul = make_dnnl_matmul(depth, pool_.threads());
  }
  return *matmul;
}

Linear::Linear(Products& products, const WeightRows& weights)
    : products_(&products),
      matmul_(&products.for_inputs(weights.inputs)),
      outputs_(weights.outputs),
      panels_(divide_up(weights.outputs, matmul_->panel_columns())),
      packed_(panels_ * matmul_->panel_bytes()),
      bias_(weights.bias) {
  const int columns = panels_ * matmul_->panel_columns();
  if (!bias_.empty()) bias_.resize(columns);
  if (products.precision().weights == Dtype::int8) {
    scales_.resize(columns);
    excess_.resize(columns);
  }
  std::vector<Memory> staging(products.pool().threads());
  products.pool().run(panels_,
                      [&](int panel, int worker) { pack_panel(weights, panel, staging[worker]); });
}

void Linear::pack_panel(const WeightRows& weights, int panel, Memory& staging) {
  const Dtype dtype = products_->precision().weights;
  const int columns = matmul_->panel_columns();
  const std::size_t depth = round_up(weights.inputs, depth_step);
  // The panel as read, one padded row, and the panel in its type.
  staging.reserve(sizeof(float) * depth * (2 * columns + 1));
  auto* read = reinterpret_cast<float*>(staging.data());
  const std::span row(read + columns * depth, depth);
  auto* converted = reinterpret_cast<std::byte*>(row.data() + depth);

  some_outputs(weights, panel * columns, columns).read(0, columns, read);
  for (int column = 0; column < columns; ++column, read += weights.inputs) {
    std::fill(std::copy_n(read, weights.inputs, row.begin()), row.end(), 0.0F);
    std::byte* to = converted + column * depth * size_of(dtype);
    if (dtype == Dtype::int8) {
      quantise_row(row, panel * columns + column, to);
    } else {
      narrow(row, dtype, to);
    }
  }
  matmul_->pack(converted, packed_.data() + panel * matmul_->panel_bytes());
}

void Linear::quantise_row(std::span<float> row, int output, std::byte* to) {
  if (int8_is_bounded()) {
    scales_[output] = bounded::quantise_weights(row, to);
    return;
  }
  scales_[output] = quantise(row, /*offset=*/0, to);
  const auto* whole = reinterpret_cast<const std::int8_t*>(to);
  excess_[output] = int8_limit * std::accumulate(whole, whole + row.size(), 0);
}

Linear Linear::gated(Products& products, const WeightRows& gate, const WeightRows& up,
                     Nonlinearity function) {
  const int half_panel = products.for_inputs(gate.inputs).panel_columns() / 2;
  std::vector<WeightRows> halves;
  for (int start = 0; start < gate.outputs; start += half_panel) {
    halves.push_back(some_outputs(gate, start, half_panel));
    halves.push_back(some_outputs(up, start, half_panel));
  }
  Linear layer(products, stacked(halves));
  layer.outputs_ = gate.outputs;
  layer.gating_ = function;
  return layer;
}

Linear Linear::with_gelu(Products& products, const WeightRows& weights) {
  Linear layer(products, weights);
  layer.has_gelu_ = true;
  return layer;
}

void Linear::apply(Activations& input, Matrix& output) const {
  output.resize(input.rows(), outputs_);
  const auto copy = [&output](ConstRows results, const Area& area) {
    copy_rows(results, rows_at(output, area), area.rows, area.columns);
  };
  run(input, copy, gating_ || has_gelu_ ? nullptr : &output);
}

void Linear::apply(Activations& input, Activations& output) const {
  output.resize(input.rows(), outputs_);
  run(input, [&output](ConstRows results, const Area& area) { output.put(results, area); });
}

void Linear::add_to(Activations& input, Matrix& output) const {
  run(input, [&output](ConstRows results, const Area& area) {
    add_rows(results, rows_at(output, area), area.rows, area.columns);
  });
}

void Linear::run(Activations& input, const Sink& sink, Matrix* direct) const {
  ComputePool& pool = products_->pool();
  input.complete(pool);
  const TileGrid grid(pool, input.rows(), tile_rows);
  const int height = matmul_->prepare(grid.tile_rows());
  const int columns = matmul_->panel_columns();
  const int width = gating_ ? columns / 2 : columns;

  grid.run(panels_, [&](const Tile& tile, int worker) {
    const auto [first, rows, panel] = tile;
    const Area area{first, panel * width, rows, std::min(width, outputs_ - panel * width)};
    const std::byte* weights = packed_.data() + panel * matmul_->panel_bytes();
    prefetch_scales(panel);
    if (direct != nullptr && area.columns == columns &&
        matmul_->multiply_into(rows, input.row(first), weights, rows_at(*direct, area))) {
      return finish_tile(rows_at(*direct, area), input, panel, first, rows);
    }
    float* sums = matmul_->multiply(height, input.row(first), weights, worker);
    finish_tile({.data = sums, .stride = columns}, input, panel, first, rows);
    sink({.data = sums, .stride = columns}, area);
  });
}

void Linear::prefetch_scales(int panel) const {
  if (scales_.empty()) return;
  const std::size_t columns = matmul_->panel_columns();
  prefetch(reinterpret_cast<const std::byte*>(&scales_[panel * columns]), columns * sizeof(float));
  prefetch(reinterpret_cast<const std::byte*>(&excess_[panel * columns]), columns * sizeof(float));
}

void Linear::finish_tile(Rows sums, const Activations& input, int panel, int first_row,
                         int rows) const {
  const int columns = matmul_->panel_columns();
  const int first = panel * columns;
  if (!scales_.empty()) {
    dequantise(sums, input.scales().subspan(first_row, rows),
               {.scales = &scales_[first], .excess = &excess_[first]}, columns);
  }
  if (!bias_.empty()) add_rows({.data = &bias_[first], .stride = 0}, sums, rows, columns);
  if (gating_) gate_rows(*gating_, sums, rows, columns / 2);
  if (has_gelu_) gelu({sums.data, static_cast<std::size_t>(rows) * columns});
}

}  // namespace rollmark::cpu
