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

  void add(const std::string& key, std::vector<KnownDraw> response);

  /// The known start of the response that has these uniform numbers, by place in the response.
  std::vector<KnownDraw> start_for(const std::string& key,
                                   const std::function<double(std::size_t)>& uniform_of) const;

 private:
  std::multimap<std::string, std::vector<KnownDraw>> responses_;
};

}  // namespace rollmark
