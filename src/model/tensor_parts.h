// Parts of saved tensors. None is read or copied here.
#pragma once

#include "device/model_data.h"

namespace rollmark {

/// `count` rows from `first` on. Rows of a vector are its elements.
SavedTensor slice(const SavedTensor& whole, int first, int count);
SavedLayer slice(const SavedLayer& whole, int first, int count);

/// These rows, in this order. The result cannot be parted again.
SavedTensor picked(const SavedTensor& whole, const std::vector<std::int64_t>& rows);
SavedLayer picked(const SavedLayer& whole, const std::vector<std::int64_t>& rows);

SavedTensor zeros(int size);

}  // namespace rollmark
