#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "base/json.h"
#include "metrics/bootstrap.h"

namespace rollmark {

/// Collects the figures of one sample. All their intervals come from the same draws.
class Figures {
 public:
  Figures(std::size_t prompts, std::uint64_t seed) : each_once_(prompts, 1), seed_(seed) {}

  /// A figure with no interval.
  Json& operator[](const std::string& name) { return values_[name]; }
  void add(const std::string& name, Statistic statistic);
  /// The weights of the sample itself.
  Weights each_once() const { return each_once_; }

  /// The figures by name, and `intervals`, which has [low, high] by name. Null is "not measured".
  Json to_json() const;

 private:
  std::vector<double> each_once_;
  std::uint64_t seed_;
  Json values_ = Json::object();
  std::vector<std::string> names_;
  std::vector<Statistic> statistics_;
};

}  // namespace rollmark
