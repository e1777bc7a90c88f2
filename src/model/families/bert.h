#pragma once

#include "model/families/families.h"
#include "model/model_tensors.h"

namespace rollmark {

/// The sizes of any encoder.
ModelConfig read_encoder(const Settings& settings);

/// BERT's blocks and tensors' names, and the ways in which its descendants differ from them.
struct BertBlocks {
  ModelDescription operator()(const ModelConfig& config, const Checkpoint& checkpoint) const;

  /// What the names start with, in a checkpoint that has it.
  std::string root_in(const Checkpoint& checkpoint) const;
  NormBlock norm(const Module& module, const std::string& name, int size) const;
  ModelDescription::Layer layer(const ModelConfig& config, const Module& at) const;

  std::string root;
  float epsilon;
  /// The rows of the table of segments, and how many of them are used.
  int segment_kinds;
  int used_segments = segment_kinds;
  /// The row of the first position. Unset if there is no such table.
  std::optional<int> first_position = 0;
  /// Ends the names of the queries, the keys and the values.
  std::string projection_suffix{};
};

}  // namespace rollmark
