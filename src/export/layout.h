// What each format of `export` makes of rollouts. docs/export.md gives the columns.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "export/row_writer.h"
#include "export/stored_rollout.h"
#include "io/columns.h"

namespace rollmark {

class Layout {
 public:
  virtual ~Layout() = default;

  /// Sees each rollout before any row is made. Throws if the format cannot hold it.
  virtual void survey(const StoredRollout& /*rollout*/) {}
  /// The rows of one problem's rollouts, which may be none.
  virtual std::vector<Json> rows_of(std::vector<StoredRollout> group) = 0;
  /// Those of every row, given one. Empty if the rows have the user's own.
  virtual std::vector<OutputColumn> columns(const Json& row) const = 0;
  /// Says why there may be no row at all, and what to do.
  virtual const char* why_empty() const { return "Resume the run."; }

  /// The rollouts, or the problems, that `rows_of` has passed over so far, by the reason.
  std::map<std::string, std::int64_t> left_out;
};

/// `template_columns` is an object of what the run's chat template got beside the messages.
std::unique_ptr<Layout> sft_layout(const ExportOptions& options, const Json& template_columns);
std::unique_ptr<Layout> preference_layout(const ExportOptions& options,
                                          const Json& template_columns);
std::unique_ptr<Layout> apo_layout();
std::unique_ptr<Layout> stepwise_layout();
std::unique_ptr<Layout> verl_layout(Token pad_id);
std::unique_ptr<Layout> summary_layout();
std::unique_ptr<Layout> problems_layout(const ExportOptions& options, const DataOptions& data,
                                        InputNames names);

}  // namespace rollmark
