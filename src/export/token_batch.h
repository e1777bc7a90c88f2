// Rollouts as verl batches them: prompts padded on the left, and responses on the right.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "base/json.h"
#include "rollmark/sequence.h"

namespace rollmark {

struct TokenField {
  const char* name;
  std::variant<std::vector<std::int64_t>, std::vector<float>> values;
};

/// Sees all rows of a batch, and then pads each.
class TokenBatch {
 public:
  /// Throws unless the row is a token-exact rollout that did not fail and fits the earlier ones.
  void measure(const Json& row);

  /// The same fields, of the same sizes, for each row that was measured.
  std::vector<TokenField> padded(const Json& row, Token pad_id) const;

 private:
  std::size_t rows_ = 0;
  std::size_t prompt_width_ = 0;
  std::size_t response_width_ = 0;
  bool has_rewards_ = false;
  bool has_advantages_ = true;
  bool has_steps_ = true;
};

}  // namespace rollmark
