#include "device/cpu/small_product.h"

#include "device/cpu/instruction_set.h"
#include "device/cpu/vector_ops.h"
#include "support/support.h"

namespace rollmark::cpu {
namespace {

TEST(Halves, StartWithTheNearestBf16AndJoinExactly) {
  select_instruction_set();
  std::vector<float> numbers = normal_values(std::size_t{40} * column_step, 1);
  numbers[3] = 0;
  numbers[4] = std::nextafter(2.0F, 0.0F);
  std::vector<std::byte> halves(numbers.size() * sizeof(float));
  split_halves(numbers, halves.data());

  std::vector<float> found(numbers.size());
  widen(halves.data(), Dtype::bf16, found);
  for (std::size_t i = 0; i < numbers.size(); ++i)
    ASSERT_NEAR(found[i], numbers[i], std::abs(numbers[i]) / 256) << i;
  join_halves(halves.data(), found);
  EXPECT_EQ(found, numbers);
}

TEST(Halves, OfZeroBytesAreZeros) {
  const std::vector<std::byte> halves(column_step * sizeof(float));
  std::vector<float> found(column_step, 1);
  join_halves(halves.data(), found);
  EXPECT_THAT(found, testing::Each(0));
}

}  // namespace
}  // namespace rollmark::cpu
