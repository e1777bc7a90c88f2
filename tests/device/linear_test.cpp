#include "device/cpu/linear.h"

#include <cmath>
#include <cstring>

#include "device/cpu/instruction_set.h"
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

Activations input_of(const Products& products, const float* values, int rows, int columns) {
  Activations input(products.precision().input);
  input.resize(rows, columns);
  input.put({values, columns}, {0, 0, rows, columns});
  return input;
}

double dot(const float* a, const float* b, int size) {
  double sum = 0;
  for (int i = 0; i < size; ++i) sum += static_cast<double>(a[i]) * b[i];
  return sum;
}

class LinearTest : public testing::TestWithParam<Precision> {
 protected:
  void SetUp() override {
    if (GetParam().input == Dtype::bf16 && !has_dot_product(Dtype::bf16))
      GTEST_SKIP() << "it needs bf16 instructions";
  }

  double product(int row, const std::vector<float>& matrix, int column) const {
    return dot(&values[std::size_t{inputs} * row], &matrix[std::size_t{inputs} * column], inputs);
  }

  static constexpr int inputs = 70;
  static constexpr int outputs = 150;
  static constexpr int rows = 131;
  /// The products have a deviation of 2, and int8's errors one of a hundredth of that.
  const double tolerance = GetParam().input == Dtype::int8 ? 0.16 : 5e-5;
  ComputePool pool{2};
  Products products{pool, GetParam()};
  const std::vector<float> weights = coarse_values(std::size_t{outputs} * inputs, 1);
  const std::vector<float> values = coarse_values(std::size_t{rows} * inputs, 2);
  Activations input = input_of(products, values.data(), rows, inputs);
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
      const double once = product(row, weights, column) + biased.bias[column];
      ASSERT_NEAR(output.row(row)[column], 2 * once, 2 * tolerance);
    }
  }
}

TEST_P(LinearTest, MatchesAPlainProductOfAnyDepth) {
  for (const int depth : {1, 64, 320, 1100}) {
    const std::vector<float> deep = coarse_values(std::size_t{outputs} * depth, 7);
    const std::vector<float> some = coarse_values(std::size_t{9} * depth, 8);
    input = input_of(products, some.data(), 9, depth);
    Linear(products, rows_of(deep, outputs, depth)).apply(input, output);
    const double bound = tolerance * std::sqrt(1.0 + 1.0 * depth / inputs);
    const std::size_t stride = depth;
    for (int row = 0; row < output.rows(); ++row) {
      for (int column = 0; column < outputs; ++column) {
        const double exact = dot(&some[row * stride], &deep[column * stride], depth);
        ASSERT_NEAR(output.row(row)[column], exact, bound) << depth;
      }
    }
  }
}

TEST_P(LinearTest, GatedLayerIsSiluOfTheGateTimesTheOtherProduct) {
  const std::vector<float> up = coarse_values(weights.size(), 4);
  Linear::gated(products, rows_of(weights, outputs, inputs), rows_of(up, outputs, inputs))
      .apply(input, output);
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < outputs; ++column) {
      const double gate = product(row, weights, column);
      const double other = product(row, up, column);
      const double bound = GetParam().input == Dtype::int8 ? std::hypot(gate, other, 1) : 2;
      ASSERT_NEAR(output.row(row)[column], gate / (1 + std::exp(-gate)) * other, tolerance * bound);
    }
  }
}

TEST_P(LinearTest, ARowThatIsNotANumberSpoilsItselfAlone) {
  const float spoilt = std::nanf("");
  input.put({&spoilt, 0}, {.row = 5, .column = inputs - 1, .rows = 1, .columns = 1});
  Linear(products, rows_of(weights, outputs, inputs)).apply(input, output);
  for (int row = 0; row < rows; ++row) {
    ASSERT_THAT(std::span(output.row(row), outputs),
                testing::Each(testing::ResultOf([](float x) { return std::isnan(x); }, row == 5)));
  }
}

TEST_P(LinearTest, ARowHasTheSameBitsInAnyBatchOnAnyThreads) {
  constexpr int depth = 1536;
  const std::vector<float> deep = normal_values(std::size_t{outputs} * depth, 5);
  const std::vector<float> all = normal_values(std::size_t{rows} * depth, 6);
  input = input_of(products, all.data(), rows, depth);
  Linear(products, rows_of(deep, outputs, depth)).apply(input, output);

  ComputePool alone(1);
  Products own_products(alone, GetParam());
  const Linear layer(own_products, rows_of(deep, outputs, depth));
  for (const int count : {1, 2, 3, 7, 16, 17, 33, 64, 65}) {
    const int first = rows - count;
    Matrix part;
    input = input_of(products, &all[std::size_t{depth} * first], count, depth);
    layer.apply(input, part);
    for (int row = 0; row < count; ++row) {
      const void* expected = output.row(first + row);
      const void* actual = part.row(row);
      ASSERT_EQ(std::memcmp(actual, expected, sizeof(float) * outputs), 0) << count;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Precisions, LinearTest,
                         testing::Values(Precision{Dtype::f32, Dtype::f32},
                                         Precision{Dtype::f32, Dtype::bf16},
                                         Precision{Dtype::f32, Dtype::f16},
                                         Precision{Dtype::bf16, Dtype::bf16},
                                         Precision{Dtype::int8, Dtype::int8}));

class Int8Test : public testing::Test {
 protected:
  static constexpr int depth = 256;

  Matrix multiply(const std::vector<float>& row, const std::vector<float>& weights) {
    const int inputs = static_cast<int>(row.size());
    Activations input = input_of(products, row.data(), 1, inputs);
    Matrix output;
    const int outputs = static_cast<int>(weights.size()) / inputs;
    Linear(products, rows_of(weights, outputs, inputs)).apply(input, output);
    return output;
  }

  ComputePool pool{1};
  Products products{pool, best_precision(Dtype::int8)};
};

TEST_F(Int8Test, TheLargestNumbersDoNotSaturate) {
  // The first number of a block turns into a whole block at the limit. All its even numbers turn
  // into one pair, which is what reaches the limit where lengths are bounded too.
  for (const int gap : {64, 2}) {
    std::vector<float> row(depth);
    for (int i = 0; i < depth; i += gap) row[i] = 3;
    std::vector<float> weights = row;
    for (const float value : row) weights.push_back(-value);
    const Matrix output = multiply(row, weights);
    const double exact = 9.0 * depth / gap;
    const double bound = exact * (int8_is_bounded() ? 0.02 : 2e-6);
    EXPECT_NEAR(output.row(0)[0], exact, bound);
    EXPECT_NEAR(output.row(0)[1], -exact, bound);
  }
}

TEST_F(Int8Test, ARowTimesItselfDoesNotOverflow) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    // Few channels make turned numbers of one size. Many make them uneven.
    std::vector<float> row =
        normal_values(depth, seed, std::pow(10.0F, static_cast<float>(seed % 21) - 10));
    for (unsigned i = 0; i < depth; ++i) row[i] *= i % (1 + seed % 64) == 0 ? 1 : 0;
    const double exact = dot(row.data(), row.data(), depth);
    ASSERT_NEAR(multiply(row, row).row(0)[0] / exact, 1, 0.04) << seed;
  }
}

TEST_F(Int8Test, TheSumOfAVeryDeepRowDoesNotOverflow) {
  std::vector<float> row(1 << 16);
  for (std::size_t i = 0; i < row.size(); i += 64) row[i] = 1;
  EXPECT_NEAR(multiply(row, row).row(0)[0], 1024, 30);
}

TEST_F(Int8Test, AnOutlierDoesNotDrownTheOtherChannels) {
  constexpr int outputs = 200;
  std::vector<float> row = normal_values(depth, 1);
  std::vector<float> weights = normal_values(std::size_t{outputs} * depth, 2, 1.0F / 16);
  row[77] = 100;
  const Matrix output = multiply(row, weights);
  double squares = 0;
  for (int column = 0; column < outputs; ++column) {
    const double exact = dot(row.data(), &weights[std::size_t{depth} * column], depth);
    squares += std::pow(output.row(0)[column] - exact, 2);
  }
  // Rounding the row as it stands, in steps of 100 / 127, would leave an error of 0.23.
  EXPECT_LT(std::sqrt(squares / outputs), 0.1);
}

TEST_F(Int8Test, ZerosGiveZeros) {
  EXPECT_EQ(multiply(std::vector<float>(depth), normal_values(depth, 1)).row(0)[0], 0);
  EXPECT_EQ(multiply(normal_values(depth, 1), std::vector<float>(depth)).row(0)[0], 0);
}

TEST(InstructionSet, KernelsObeyTheLimitSetForOneDnn) {
  const char* limit = std::getenv("ONEDNN_MAX_CPU_ISA");
  if (limit == nullptr || std::string(limit) != "AVX2") GTEST_SKIP() << "no limit is set";
  EXPECT_THAT(vector_target(), testing::Not(testing::HasSubstr("512")));
}

}  // namespace
}  // namespace rollmark::cpu
