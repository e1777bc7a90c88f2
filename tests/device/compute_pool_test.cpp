#include "device/cpu/compute_pool.h"

#include "support/support.h"

namespace rollmark::cpu {
namespace {

TEST(ComputePool, RunsEachTaskOnceEvenWithMoreThreadsThanCores) {
  ComputePool pool(5);
  for (int count = 0; count < 200; ++count) {
    std::vector<int> runs(count);
    pool.run(count, [&](int index, int /*worker*/) { ++runs[index]; });
    ASSERT_THAT(runs, testing::Each(1));
  }
}

TEST(ComputePool, PassesOnAnExceptionAndStaysUsable) {
  ComputePool pool(2);
  const auto throwing = [](int index, int /*worker*/) {
    if (index == 3) throw Error(ErrorCode::system, "task three");
  };
  EXPECT_THAT([&] { pool.run(8, throwing); }, fails_with("task three"));
  EXPECT_NO_THROW(pool.run(3, throwing));
}

}  // namespace
}  // namespace rollmark::cpu
