#pragma once

#include <cstddef>

#include "rollmark/engine.h"

namespace rollmark {

constexpr std::size_t size_of(Dtype dtype) {
  if (dtype == Dtype::int8) return 1;
  return dtype == Dtype::f32 ? 4 : 2;
}

/// The type of what is not a product's weights: the embeddings and the cache.
constexpr Dtype unquantised(Dtype dtype) { return dtype == Dtype::int8 ? Dtype::bf16 : dtype; }

}  // namespace rollmark
