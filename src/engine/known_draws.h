#pragma once

#include <functional>
#include <map>
#include <string>

#include "engine/sampler.h"

namespace rollmark {

struct KnownDraw {
  Draw draw{};
  float best_logprob = 0;
  /// Empty if the device made the draw.
  UniformRange range{};
};

/// The draws of finished responses. A later sample of the same prompt takes them for as long as its
/// own random numbers would give the same tokens, and so needs no logits until it differs.
class KnownDraws {
 public:
  /// Equal for requests whose tokens have equal distributions. The options have no processors.
  static std::string key_of(std::span<const Token> prompt, const SamplingOptions& options);

  /// Keeps the start of the response, up to the first draw with an empty range.
  void add(const std::string& key, std::span<const KnownDraw> response);

  /// The known start of the response that has these uniform numbers, by place in the response.
  std::vector<KnownDraw> start_for(const std::string& key,
                                   const std::function<double(std::size_t)>& uniform_of) const;

 private:
  static constexpr int none = -1;

  /// Responses with a common start share its nodes.
  struct Node {
    KnownDraw known{};
    int first_child = none;
    int next_sibling = none;
  };

  int child_with(int parent, const KnownDraw& known);

  std::vector<Node> nodes_;
  /// By key. A root has no draw.
  std::map<std::string, int> roots_;
};

}  // namespace rollmark
