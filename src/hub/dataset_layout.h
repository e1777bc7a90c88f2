#pragma once

#include <string>
#include <vector>

#include "base/json.h"

namespace rollmark {

struct DatasetPart {
  std::string config;
  std::string split;
  /// Paths within the repository, in order.
  std::vector<std::string> files;
};

/// Finds the files of one split, by the data set's card or else by their names, as the `datasets`
/// library does. `info` is the hub's description of it. `wanted` has a config, a split, both or
/// neither. Throws, listing the choices, unless that settles both.
DatasetPart choose_dataset_part(const Json& info, std::vector<std::string> wanted);

}  // namespace rollmark
