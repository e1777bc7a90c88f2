#pragma once

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "support/support.h"

namespace rollmark {

/// The rows of a file of JSON Lines in the shared data, which must have so many.
inline std::vector<Json> shared_rows(const std::string& name, std::size_t count) {
  std::ifstream file("../shared/data/" + name);
  std::vector<Json> rows;
  for (std::string line; std::getline(file, line);) rows.push_back(Json::parse(line));
  EXPECT_EQ(rows.size(), count);
  return rows;
}

}  // namespace rollmark
