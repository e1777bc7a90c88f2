#include <gtest/gtest.h>

#include <cstdlib>

#include "device/cpu/instruction_set.h"

// The count that guards an exception between threads is in the C++ runtime, where the thread
// sanitizer cannot see it. The last holder is a pointer, or a catch block that ends.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" const char* __tsan_default_suppressions() {
  return "race:exception_ptr::_M_release\nrace:__gxx_exception_cleanup";
}

int main(int argc, char** argv) {
  // Property tests repeat exactly unless RC_PARAMS asks for another seed or more cases.
  setenv("RC_PARAMS", "seed=1 max_success=300", /*overwrite=*/0);
  rollmark::cpu::select_instruction_set();
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
