#include "base/machine.h"

#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <vector>

namespace rollmark {
namespace {

namespace fs = std::filesystem;

/// The process's control group and those above it. A limit on any of them applies.
std::vector<fs::path> control_groups() {
  std::vector<fs::path> groups{"/sys/fs/cgroup"};
  std::ifstream file("/proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with("0::/")) continue;
    for (const fs::path& part : fs::path(line.substr(4))) groups.push_back(groups.back() / part);
  }
  return groups;
}

/// The file's numbers: none if it is absent or says "max".
std::vector<double> numbers_in(const fs::path& path) {
  std::ifstream file(path);
  std::vector<double> numbers;
  for (double number = 0; file >> number;) numbers.push_back(number);
  return numbers;
}

}  // namespace

int cores_allowed() {
  cpu_set_t set;
  auto cores = static_cast<double>(sysconf(_SC_NPROCESSORS_ONLN));
  if (sched_getaffinity(0, sizeof(set), &set) == 0) cores = CPU_COUNT(&set);
  for (const fs::path& group : control_groups()) {
    const auto quota = numbers_in(group / "cpu.max");
    if (quota.size() == 2) cores = std::min(cores, std::ceil(quota[0] / quota[1]));
  }
  return std::max(static_cast<int>(cores), 1);
}

std::uint64_t memory_allowed() {
  auto bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const fs::path& group : control_groups()) {
    for (const char* name : {"memory.max", "memory/memory.limit_in_bytes"}) {
      for (const double limit : numbers_in(group / name)) bytes = std::min(bytes, limit);
    }
  }
  return static_cast<std::uint64_t>(bytes);
}

fs::path library_folder() {
  Dl_info library{};
  if (dladdr(reinterpret_cast<const void*>(&numbers_in), &library) == 0) return {};
  return fs::absolute(library.dli_fname).parent_path();
}

std::string variable_or(const char* name, const std::string& otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

std::string bundled_file(const char* name) {
  const fs::path path = library_folder() / "rollmark" / name;
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) ? path : "";
}

}  // namespace rollmark
