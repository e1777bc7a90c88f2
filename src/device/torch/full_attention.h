#pragma once

#include "device/torch/upload.h"
#include "device/torch/weights.h"

namespace rollmark::libtorch {

/// Attention in which a row sees all of its span. The spans are padded to one length for it.
class FullAttention {
 public:
  FullAttention(const Batch& batch, Upload& upload);

  /// Comes once the upload is on the device.
  void prepare(const Tensor& uploaded, const Place& place);
  /// `heads` is rows x 3 heads x size: the queries, the keys and the values. It gives each row's
  /// attention, with its heads end to end.
  Tensor apply(const Tensor& heads, const AttentionWeights& weights) const;

 private:
  /// From the key of the column to the query of the row.
  Tensor distances() const;
  Tensor bias_for(int window) const;

  int length_ = 0;
  Upload::Section padded_section_;
  Upload::Section places_section_;
  /// The row in each padded place, and the place of each row.
  Tensor rows_;
  Tensor places_;
  Tensor bias_;
};

}  // namespace rollmark::libtorch
