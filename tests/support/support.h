#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <vector>

#include "rollmark/error.h"

namespace rollmark {

inline constexpr const char* real_model = "HuggingFaceTB/SmolLM2-135M-Instruct";

/// A folder that is removed with this object.
class TempFolder {
 public:
  TempFolder() {
    std::string name = std::filesystem::temp_directory_path() / "rollmark-test-XXXXXX";
    path_ = mkdtemp(name.data());
  }
  ~TempFolder() { std::filesystem::remove_all(path_); }

  const std::filesystem::path& path() const { return path_; }

  std::filesystem::path write(const std::string& name, std::string_view content) const {
    std::ofstream(path_ / name, std::ios::binary) << content;
    return path_ / name;
  }

 private:
  std::filesystem::path path_;
};

inline std::vector<float> normal_values(std::size_t count, unsigned seed, float deviation = 1) {
  std::mt19937 generator(seed);
  std::normal_distribution<float> normal(0, deviation);
  std::vector<float> values(count);
  for (float& value : values) value = normal(generator);
  return values;
}

/// Matches a function that throws an Error whose message has these words.
inline auto fails_with(const std::string& words) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(words));
}

}  // namespace rollmark

/// Skips a test where the shared data is absent, except in CI, where that is a failure.
#define REQUIRE_SHARED_DATA()                                                          \
  if (!std::filesystem::exists("../shared/data")) {                                    \
    const char* ci = std::getenv("CI");                                                \
    ASSERT_FALSE(ci != nullptr && std::string(ci) == "true") << "../shared is absent"; \
    GTEST_SKIP() << "../shared is absent";                                             \
  }
