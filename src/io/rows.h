#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "rollmark/config.h"

namespace rollmark {

class FormatReader;

/// A row that is read but not yet parsed, so that parsing can run on other threads.
/// It is valid for as long as its reader lives.
struct RawRow {
  std::string json;
  /// Its number from 0 among all the rows.
  std::int64_t index = 0;
  /// Empty for a row in memory.
  std::string_view file;
  std::string_view unit{};
  std::int64_t number = 0;
  /// From a table, where a text may stand for a list.
  bool has_only_texts = false;

  /// Such as "problems.jsonl, line 14", or "rows[13]".
  std::string place() const;
  /// Throws an Error that names the place.
  Json parse() const;
};

/// Streams the rows of DATA, up to its limit, in any format.
class RowReader {
 public:
  explicit RowReader(const DataOptions& options);
  ~RowReader();

  /// False at the end. Throws an Error that names the place, also if there are no rows at all.
  bool next(RawRow& row);
  /// Whether `next` can answer without waiting for more input.
  bool is_ready() const;

 private:
  void open_next_file();
  bool next_in_file(RawRow& row);
  bool next_in_memory(RawRow& row);

  const DataOptions& options_;
  std::vector<std::string> files_;
  std::size_t opened_ = 0;
  std::string_view name_;
  std::unique_ptr<FormatReader> format_;
  std::int64_t count_ = 0;
};

}  // namespace rollmark
