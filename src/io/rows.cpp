#include "io/rows.h"

#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "core/file.h"
#include "core/strings.h"
#include "io/line_reader.h"

namespace rollmark {
namespace {

Json parse_row(std::string_view line) {
  try {
    Json row = parse_json(line);
    if (!row.is_object()) fail(ErrorCode::input, "not a JSON object");
    return row;
  } catch (const Error& error) {
    fail(ErrorCode::input, "{}. Mend or remove the line: each must hold one JSON object.",
         error.what());
  }
}

}  // namespace

void read_rows(const std::string& path, const RowVisitor& visit) {
  File file = path == "-" ? File::standard_input() : File::open(path);
  LineReader lines([&](std::span<char> into) { return file.read_some(into); }, max_row_bytes);
  for (std::int64_t number = 1;; ++number) {
    const std::string place = fmt::format("{}, line {}", file.name(), number);
    const auto line = at_place(place, [&] { return lines.next(); });
    if (!line) return;
    if (trimmed(*line).empty()) continue;
    if (!visit(at_place(place, [&] { return parse_row(*line); }), place)) return;
  }
}

}  // namespace rollmark
