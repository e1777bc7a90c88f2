#pragma once

#include <cstddef>

#include "rollmark/engine.h"

namespace rollmark {

constexpr std::size_t size_of(Dtype dtype) { return dtype == Dtype::f32 ? 4 : 2; }

}  // namespace rollmark
