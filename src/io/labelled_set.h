#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "io/labelled_row.h"
#include "io/rows.h"
#include "io/spool.h"

namespace rollmark {

/// The rows of an evaluation. All are checked before any work starts. Their texts then wait in a
/// temporary file, and memory holds only their labels.
class LabelledSet {
 public:
  LabelledSet(const DataOptions& options, const RewardTraits& needs, const std::stop_token& stop);

  std::size_t size() const { return labels_.size(); }
  const RowLabels& labels(std::size_t index) const { return labels_[index]; }
  std::string place(std::size_t index) const { return origins_[index].place(); }
  /// Thread-safe.
  std::vector<Group> groups(std::size_t index) const;

 private:
  void name_subsets_by_file();

  const DataOptions& options_;
  RewardTraits needs_;
  RowReader reader_;
  Spool spool_;
  std::vector<RowLabels> labels_;
  /// Without their text.
  std::vector<RawRow> origins_;
};

}  // namespace rollmark
