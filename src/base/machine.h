// What this process may use, which in a container is less than the machine has.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace rollmark {

int cores_allowed();
std::uint64_t memory_allowed();

/// Where rollmark's library is, or the program that it is linked into.
std::filesystem::path library_folder();

/// A file that is installed beside rollmark's library. Empty in a build that is not installed.
std::string bundled_file(const char* name);

}  // namespace rollmark
