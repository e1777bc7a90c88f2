// The writers of each file format.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/json.h"

namespace rollmark {

struct OutputColumn {
  /// A message has a role and a content, both texts, and nothing else.
  enum class Type { text, json, message, integer, number, truth, object };

  std::string name;
  Type type = Type::text;
  bool is_list = false;
  /// Of an object.
  std::vector<OutputColumn> members{};
};

/// Takes objects that have a value, or null, for each column.
class RowWriter {
 public:
  virtual ~RowWriter() = default;

  virtual void add(const Json& row) = 0;
  virtual void finish() = 0;
};

// The file must outlive its writer.
std::unique_ptr<RowWriter> write_json_lines(File& file);
std::unique_ptr<RowWriter> write_json_array(File& file);
std::unique_ptr<RowWriter> write_parquet(File& file, const std::vector<OutputColumn>& columns);
/// Finds the columns and their types in the rows, which wait in a temporary file until then.
std::unique_ptr<RowWriter> write_parquet(File& file);
/// For a spreadsheet, which runs no cell of it as a formula.
std::unique_ptr<RowWriter> write_csv(File& file, const std::vector<OutputColumn>& columns);

}  // namespace rollmark
