#pragma once

#include <optional>
#include <string>

namespace rollmark {

/// The problems that a run folder is for, in their order.
class ProblemIds {
 public:
  virtual ~ProblemIds() = default;

  virtual std::size_t size() const = 0;
  virtual std::optional<std::size_t> index_of(const std::string& id) const = 0;
};

}  // namespace rollmark
