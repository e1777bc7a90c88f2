#include "device/torch/full_attention.h"

#include <algorithm>

namespace rollmark::libtorch {

FullAttention::FullAttention(const Batch& batch, const Place& place) {
  int length = 0;
  for (const Span& span : batch.spans)
    length = std::max(length, round_up(static_cast<int>(span.tokens.size()), 16));
  std::vector<std::int64_t> places;
  std::vector<std::int64_t> padded;
  for (const Span& span : batch.spans) {
    for (std::size_t i = 0; i < span.tokens.size(); ++i) {
      padded.push_back(std::ssize(places));
      places.push_back(std::ssize(padded) - 1);
    }
    // Negative: padding, which repeats the span's last row.
    padded.insert(padded.end(), length - span.tokens.size(), -std::ssize(places));
  }
  places_ = place.upload(places);
  const Tensor marked = place.upload(padded);
  rows_ = marked.maximum(marked.bitwise_not());
  bias_ = bias_of(marked.ge(0), place).view({-1, 1, 1, length});
}

Tensor FullAttention::apply(const Tensor& heads) const {
  const auto parts = heads.index_select(0, rows_)
                         .view({bias_.size(0), bias_.size(3), 3, -1, heads.size(2)})
                         .permute({2, 0, 3, 1, 4})
                         .unbind();
  const Tensor attended = attend(parts[0], parts[1], parts[2], bias_);
  return attended.transpose(1, 2).reshape({rows_.size(0), -1}).index_select(0, places_);
}

}  // namespace rollmark::libtorch
