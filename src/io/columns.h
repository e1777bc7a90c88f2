// Which column of a row means what.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "rollmark/config.h"

namespace rollmark {

enum class Meaning { id, prompt, response, reference, label };

/// For each column that a run's rows have under another name than its input: the input's. That is
/// empty if the input had no such column.
using InputNames = std::map<std::string, std::string>;

struct Column {
  /// As the row spells it. A nested column's name has dots.
  std::string name;
  const Json* value;
};

/// Every column that could have the meaning, null ones too.
std::vector<Column> candidate_columns(const Json& row, Meaning meaning, std::string_view chosen);

/// The column that the user chose or, if `chosen` is empty, the one with a usual name. Letter case
/// does not matter, and a null counts as absent. Throws if two could serve and they differ.
std::optional<Column> find_column(const Json& row, Meaning meaning, std::string_view chosen);

/// Whether the row has such a column, even one that is null.
bool has_column(const Json& row, Meaning meaning, std::string_view chosen);

/// Every name by which a column may be found, in lower case.
std::vector<std::string> column_names(const DataOptions& options);

/// The row's first few columns, for a message.
std::string listed_columns(const Json& row);

/// Throws an Error that lists the row's columns and names the option to use.
[[noreturn]] void fail_for_missing(const Json& row, Meaning meaning, std::string_view chosen);

/// A string as it is, and any other value as JSON.
std::string text_of(const Json& value);

/// The row's `data_source`, or its column that the options name. Empty if it has none.
std::string source_of(const Json& row, const DataOptions& options);

/// Throws if an option names a column that the row lacks.
void require_named_columns(const Json& row, const DataOptions& options);

/// As `text_of`, but a list of texts or numbers is the list of those answers.
std::string reference_text(const Json& value);

}  // namespace rollmark
