// Random streams with no state: a draw depends only on its stream and its position, so a result
// cannot depend on the batch, the threads or the point of resumption.
#pragma once

#include <cstdint>
#include <string_view>

namespace rollmark {

/// The stream of one problem in a run.
std::uint64_t problem_seed(std::uint64_t run_seed, std::string_view problem_id);

/// The stream of a branch: a sample of a problem, or a child in a search.
std::uint64_t child_seed(std::uint64_t parent, std::uint64_t branch);

/// A seed that every server takes. Those of one stream differ, and are far apart, since servers
/// give neighbouring seeds to a request's further choices.
inline int server_seed(std::uint64_t stream, int number) {
  constexpr std::uint64_t odd_stride = 0x9E3779B1;
  return static_cast<int>((stream + odd_stride * number) & 0x7FFFFFFF);
}

/// The stream's number at a position, uniform in [0, 1).
double uniform_at(std::uint64_t seed, std::uint64_t position);

}  // namespace rollmark
