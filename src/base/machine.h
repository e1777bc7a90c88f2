// What this process may use, which in a container is less than the machine has.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace rollmark {

int cores_allowed();
std::uint64_t memory_allowed();

/// An environment variable, unless it is unset or empty.
std::string variable_or(const char* name, const std::string& otherwise);

/// Where rollmark's library is, or the program that it is linked into.
std::filesystem::path library_folder();

/// A file that is installed beside rollmark's library. Empty in a build that is not installed.
std::string bundled_file(const char* name);

}  // namespace rollmark
