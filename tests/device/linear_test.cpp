#include "device/cpu/linear.h"

#include <cmath>
#include <cstring>

#include "device/cpu/vector_ops.h"
#include "support/support.h"

namespace rollmark::cpu {
namespace {

/// Values that bf16 and f16 both hold exactly, so one reference serves every precision.
std::vector<float> coarse_values(std::size_t count, unsigned seed) {
  std::vector<float> values = normal_values(count, seed, 0.5F);
  for (float& value : values) value = std::round(value * 32) / 32;
  return values;
}

WeightRows rows_of(const std::vector<float>& weights, int outputs, int inputs) {
  const auto read = [&weights, width = std::ptrdiff_t{inputs}](int first, int count, float* into) {
    std::copy_n(weights.begin() + first * width, count * width, into);
  };
  return {.outputs = outputs, .inputs = inputs, .read = read};
}

Matrix matrix_of(const float* values, int rows, int columns) {
  Matrix matrix;
  matrix.resize(rows, columns);
  std::copy_n(values, rows * columns, matrix.row(0));
  return matrix;
}

double dot(const Matrix& input, int row, const std::vector<float>& weights, std::size_t output) {
  double sum = 0;
  for (int i = 0; i < input.columns(); ++i) {
    sum += static_cast<double>(input.row(row)[i]) * weights[output * input.columns() + i];
  }
  return sum;
}

class LinearTest : public testing::TestWithParam<Precision> {
 protected:
  void SetUp() override {
    if (!is_supported(GetParam())) GTEST_SKIP() << "oneDNN has no such product on this CPU";
  }

  static constexpr int inputs = 70;
  static constexpr int outputs = 150;
  static constexpr int rows = 131;
  ComputePool pool{2};
  Products products{pool, GetParam()};
  const std::vector<float> weights = coarse_values(std::size_t{outputs} * inputs, 1);
  const Matrix input = matrix_of(coarse_values(std::size_t{rows} * inputs, 2).data(), rows, inputs);
  Matrix output;
};

TEST_P(LinearTest, MatchesAPlainProductWithBiasAndResidual) {
  WeightRows biased = rows_of(weights, outputs, inputs);
  biased.bias = normal_values(outputs, 3);
  const Linear layer(products, biased);
  layer.apply(input, output);
  layer.add_to(input, output);
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < outputs; ++column) {
      const double once = dot(input, row, weights, column) + biased.bias[column];
      ASSERT_NEAR(output.row(row)[column], 2 * once, 1e-4);
    }
  }
}

TEST_P(LinearTest, GatedLayerIsSiluOfTheGateTimesTheOtherProduct) {
  const std::vector<float> up = coarse_values(weights.size(), 4);
  Linear::gated(products, rows_of(weights, outputs, inputs), rows_of(up, outputs, inputs))
      .apply(input, output);
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < outputs; ++column) {
      const double gate = dot(input, row, weights, column);
      const double expected = gate / (1 + std::exp(-gate)) * dot(input, row, up, column);
      ASSERT_NEAR(output.row(row)[column], expected, 1e-4);
    }
  }
}

TEST_P(LinearTest, ARowHasTheSameBitsInAnyBatchOnAnyThreads) {
  constexpr int depth = 1536;
  const std::vector<float> deep = normal_values(std::size_t{outputs} * depth, 5);
  const std::vector<float> values = normal_values(std::size_t{rows} * depth, 6);
  Linear(products, rows_of(deep, outputs, depth))
      .apply(matrix_of(values.data(), rows, depth), output);

  ComputePool alone(1);
  Products own_products(alone, GetParam());
  const Linear layer(own_products, rows_of(deep, outputs, depth));
  for (const int count : {1, 2, 3, 7, 16, 33, 64, 65}) {
    const std::size_t first = rows - count;
    Matrix part;
    layer.apply(matrix_of(&values[first * depth], count, depth), part);
    const void* expected = output.row(rows - count);
    EXPECT_EQ(std::memcmp(part.row(0), expected, sizeof(float) * count * outputs), 0) << count;
  }
}

INSTANTIATE_TEST_SUITE_P(Precisions, LinearTest,
                         testing::Values(Precision{Dtype::f32, Dtype::f32},
                                         Precision{Dtype::f32, Dtype::bf16},
                                         Precision{Dtype::f32, Dtype::f16},
                                         Precision{Dtype::bf16, Dtype::bf16}));

TEST(InstructionSet, KernelsObeyTheLimitSetForOneDnn) {
  const char* limit = std::getenv("ONEDNN_MAX_CPU_ISA");
  if (limit == nullptr || std::string(limit) != "AVX2") GTEST_SKIP() << "no limit is set";
  EXPECT_THAT(vector_target(), testing::Not(testing::HasSubstr("512")));
}

}  // namespace
}  // namespace rollmark::cpu
