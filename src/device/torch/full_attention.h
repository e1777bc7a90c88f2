#pragma once

#include "device/torch/tensors.h"

namespace rollmark::libtorch {

/// Attention in which a row sees all of its span. The spans are padded to one length for it.
class FullAttention {
 public:
  FullAttention(const Batch& batch, const Place& place);

  /// `heads` is rows x 3 heads x size: the queries, the keys and the values. It gives each row's
  /// attention, with its heads end to end.
  Tensor apply(const Tensor& heads) const;

 private:
  /// The row in each padded place, and the place of each row.
  Tensor rows_;
  Tensor places_;
  Tensor bias_;
};

}  // namespace rollmark::libtorch
