#include "model/adapter/low_rank.h"

#include <algorithm>
#include <array>

#include "device/cpu/weights.h"

namespace rollmark {
namespace {

/// The product of two thin matrices, times a scale.
class ThinProduct {
 public:
  /// `left` has `rank` columns, and `right` has `rank` rows.
  ThinProduct(std::vector<float> left, std::vector<float> right, std::size_t rank, float scale)
      : left_(std::move(left)),
        right_(std::move(right)),
        rank_(rank),
        columns_(right_.size() / rank),
        scale_(scale) {
    // A block is always computed whole, also at the end of the last row.
    right_.resize(right_.size() + block);
  }

  /// Adds its elements from `first` on. An element's value does not depend on the piece.
  void add_to(std::uint64_t first, std::span<float> piece) const {
    while (!piece.empty()) {
      const std::size_t column = first % columns_;
      const std::size_t count = std::min({block, columns_ - column, piece.size()});
      const std::array<float, block> sums = block_at(first / columns_, column);
      for (std::size_t i = 0; i < count; ++i) piece[i] += scale_ * sums[i];
      first += count;
      piece = piece.subspan(count);
    }
  }

 private:
  /// A fixed width lets the compiler use vector instructions.
  static constexpr std::size_t block = 32;

  std::array<float, block> block_at(std::size_t row, std::size_t column) const {
    std::array<float, block> sums{};
    for (std::size_t k = 0; k < rank_; ++k) {
      const float factor = left_[row * rank_ + k];
      const float* values = right_.data() + k * columns_ + column;
      for (std::size_t i = 0; i < block; ++i) sums[i] += factor * values[i];
    }
    return sums;
  }

  std::vector<float> left_;
  std::vector<float> right_;
  std::size_t rank_;
  std::size_t columns_;
  float scale_;
};

std::vector<float> transposed_floats(const StoredTensor& matrix) {
  const std::vector<float> values = all_floats(matrix.saved());
  const std::size_t rows = matrix.shape[0];
  const std::size_t columns = matrix.shape[1];
  std::vector<float> result(values.size());
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t column = 0; column < columns; ++column)
      result[column * rows + row] = values[row * columns + column];
  }
  return result;
}

StoredTensor with_product(const StoredTensor& base, const StoredTensor& part,
                          const std::function<ThinProduct()>& read_product) {
  const auto open = [base, read_product]() -> Derivation::Reader {
    const auto product = std::make_shared<const ThinProduct>(read_product());
    return [product, saved = base.saved()](std::uint64_t first, std::span<float> into) {
      read_floats(saved, first, into);
      product->add_to(first, into);
    };
  };
  StoredTensor sum = base;
  sum.derivation = std::make_shared<const Derivation>(Derivation{part.file, open});
  return sum;
}

}  // namespace

StoredTensor with_low_rank(const StoredTensor& weight, const StoredTensor& a, const StoredTensor& b,
                           float scale) {
  return with_product(weight, a, [a, b, scale] {
    return ThinProduct(all_floats(b.saved()), all_floats(a.saved()), a.shape[0], scale);
  });
}

StoredTensor table_with_low_rank(const StoredTensor& table, const StoredTensor& a,
                                 const StoredTensor& b, float scale) {
  return with_product(table, a, [a, b, scale] {
    return ThinProduct(transposed_floats(a), transposed_floats(b), a.shape[0], scale);
  });
}

StoredTensor with_added_bias(const StoredTensor& bias, const StoredTensor& added, float scale) {
  return with_product(bias, added, [added, scale] {
    return ThinProduct({1}, all_floats(added.saved()), /*rank=*/1, scale);
  });
}

}  // namespace rollmark
