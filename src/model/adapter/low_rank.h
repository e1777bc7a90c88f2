// Tensors that are the sum of a saved tensor and an adapter's part. None is computed before it is
// read, and then only the piece that is read. The shapes must fit.
#pragma once

#include "model/checkpoint.h"

namespace rollmark {

/// weight + scale * B A
StoredTensor with_low_rank(const StoredTensor& weight, const StoredTensor& a, const StoredTensor& b,
                           float scale);

/// table + scale * (B A) transposed, since a table has a row for each input.
StoredTensor table_with_low_rank(const StoredTensor& table, const StoredTensor& a,
                                 const StoredTensor& b, float scale);

/// bias + scale * added
StoredTensor with_added_bias(const StoredTensor& bias, const StoredTensor& added, float scale);

}  // namespace rollmark
