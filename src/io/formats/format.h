// The readers of each file format.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/file.h"
#include "io/formats/text_input.h"

namespace rollmark {

/// Gives a file's rows as JSON text. An Error that it throws concerns the row at `number`.
class FormatReader {
 public:
  virtual ~FormatReader() = default;

  /// False at the end.
  virtual bool next(std::string& json) = 0;
  /// Whether `next` can answer without waiting for more input.
  virtual bool is_ready() const { return true; }
  virtual bool has_only_texts() const { return false; }

  /// What `number` counts.
  virtual const char* unit() const { return "line"; }
  /// Where the latest row starts, from 1.
  std::int64_t number() const { return number_; }

 protected:
  std::int64_t number_ = 0;
};

/// One object on each line.
std::unique_ptr<FormatReader> read_json_lines(TextInput input);

/// An array of objects, or objects that each take several lines.
std::unique_ptr<FormatReader> read_json_values(TextInput input);

/// CSV or TSV. The header is the row that has the most of the `known` names, in lower case.
std::unique_ptr<FormatReader> read_table(TextInput input, const std::vector<std::string>& known);

/// `head` is what has been read of the file already.
std::unique_ptr<FormatReader> read_parquet(File file, std::string_view head);

}  // namespace rollmark
