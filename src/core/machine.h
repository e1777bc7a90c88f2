// What this process may use, which in a container is less than the machine has.
#pragma once

#include <cstdint>
#include <string>

namespace rollmark {

int cores_allowed();
std::uint64_t memory_allowed();

/// A file that is installed beside rollmark's library. Empty in a build that is not installed.
std::string bundled_file(const char* name);

}  // namespace rollmark
