// Rows that hold several responses. docs/eval.md gives the layouts.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "rollmark/config.h"

namespace rollmark {

struct ListedResponse {
  std::string text;
  /// Empty unless the response comes with a prompt of its own.
  std::vector<Message> prompt{};
};

struct Preferences {
  /// The chosen ones, and then the rejected ones.
  std::vector<ListedResponse> responses{};
  std::size_t chosen = 0;
  bool has_chosen_list = false;
};

bool has_preferences(const Json& row);
Preferences chosen_and_rejected(const Json& row, const DataOptions& options);

/// Of a column with a list of responses. The column `text` has them in APO's form.
std::vector<ListedResponse> listed_responses(std::string_view name, const Json& value);

/// A row for each response of a row that lists them, with its `label` if the row has one for each.
/// Empty for a row in no such layout.
std::vector<Json> rows_of_list(const Json& row, const DataOptions& options);

/// For a table's row that lists no responses. Throws if the named column may yet hold a list.
void refuse_unclear_list(const Json& row, const DataOptions& options);

/// The list in a cell. Throws if it has none, or an empty one.
Json list_of(std::string_view name, const Json& value);
[[noreturn]] void refuse_cell(std::string_view name, const Json& value, std::string_view wanted);

}  // namespace rollmark
