// What this process may use, which in a container is less than the machine has.
#pragma once

#include <cstdint>

namespace rollmark {

int cores_allowed();
std::uint64_t memory_allowed();

}  // namespace rollmark
