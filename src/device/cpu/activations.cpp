#include "device/cpu/activations.h"

#include <array>

#include "device/batch.h"
#include "device/cpu/bounded/numbers.h"
#include "device/cpu/instruction_set.h"
#include "device/cpu/quantise.h"
#include "device/cpu/vector_ops.h"
#include "device/dtype.h"

namespace rollmark::cpu {

void Activations::resize(int rows, int columns) {
  const int depth = round_up(columns, depth_step);
  rows_ = rows;
  columns_ = columns;
  const bool is_bounded = dtype_ == Dtype::int8 && int8_is_bounded();
  stride_ = row_stride(is_bounded ? bounded::input_bytes(depth) : depth * size_of(dtype_));
  stored_.reserve((round_up(rows, tile_rows) + tile_rows) * stride_);
  scales_.clear();
  if (dtype_ == Dtype::int8) unquantised_.resize(rows, depth);

  static constexpr std::array<float, depth_step> zeros{};
  if (depth > columns) put({zeros.data(), 0}, {0, columns, rows, depth - columns});
}

void Activations::put(ConstRows from, const Area& area) {
  if (dtype_ == Dtype::int8) {
    const Rows to{.data = unquantised_.row(area.row) + area.column,
                  .stride = unquantised_.stride()};
    copy_rows(from, to, area.rows, area.columns);
  } else {
    std::byte* to = stored_.data() + area.row * stride_ + area.column * size_of(dtype_);
    narrow_rows(from, area.rows, area.columns, dtype_, to, stride_);
  }
}

void Activations::complete(ComputePool& pool) {
  if (dtype_ != Dtype::int8 || !scales_.empty()) return;
  scales_.resize(rows_);
  for_each_row(pool, rows_, [&](int index) {
    const std::span row(unquantised_.row(index), unquantised_.columns());
    std::byte* to = stored_.data() + index * stride_;
    scales_[index] = int8_is_bounded() ? bounded::quantise_input(row, to)
                                       : quantise(row, /*offset=*/int8_limit, to);
  });
}

}  // namespace rollmark::cpu
