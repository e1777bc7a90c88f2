#include "io/rows.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "io/columns.h"
#include "io/data_files.h"
#include "io/earlier_rollouts.h"
#include "io/formats/format.h"
#include "io/latest_groups.h"

namespace rollmark {
namespace {

constexpr auto npos = std::string_view::npos;

/// The bytes that tell the binary formats apart.
std::string read_magic(File& file) {
  std::string magic(4, '\0');
  std::size_t size = 0;
  while (const std::size_t more = file.read_some(std::span(magic).subspan(size))) size += more;
  magic.resize(size);
  return magic;
}

/// The text from its first visible character to the end of that line, or a good part of that.
std::string_view first_line(TextInput& input) {
  const auto visible = [&] {
    const std::string_view text = input.buffered();
    return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  };
  while (visible().find('\n') == npos && visible().size() < 4096 && input.read_more()) {
  }
  return visible().substr(0, visible().find('\n'));
}

bool has_extension(const std::string& name, std::initializer_list<std::string_view> extensions) {
  const std::string plain = replaced(lowered(name) + '/', ".gz/", "/");
  return std::ranges::any_of(extensions, [&](std::string_view extension) {
    return plain.ends_with(fmt::format(".{}/", extension));
  });
}

std::unique_ptr<FormatReader> open_format(File file, const DataOptions& options) {
  const std::string magic = read_magic(file);
  if (magic == "PAR1") return read_parquet(std::move(file), magic);
  TextInput input(file, magic);
  const std::string_view line = trimmed(first_line(input));
  if (line.find('\0') != npos || line.starts_with("PK\x03\x04") || line.starts_with("PAR1")) {
    fail(ErrorCode::input,
         "it is not text in a known format. Save it as JSON Lines, JSON, CSV or TSV (in UTF-8, or "
         "in UTF-16 with its mark), or as Parquet.");
  }
  if (!has_extension(file.name(), {"csv", "tsv"})) {
    if (line.starts_with('[') || line == "{") return read_json_values(std::move(input));
    if (line.starts_with('{') || has_extension(file.name(), {"jsonl", "ndjson", "json"})) {
      return read_json_lines(std::move(input));
    }
  }
  return read_table(std::move(input), column_names(options));
}

}  // namespace

std::string RawRow::place() const {
  return file.empty() ? fmt::format("rows[{}]", index)
                      : fmt::format("{}, {} {}", file, unit, number);
}

Json RawRow::parse() const {
  if (!is_utf8(json)) at_place(place(), refuse_other_encoding);
  try {
    Json row = parse_json(json);
    if (!row.is_object()) fail(ErrorCode::input, "not a JSON object");
    return row;
  } catch (const Error& error) {
    fail(ErrorCode::input, "{}: {}. Mend or remove the row: each must be one JSON object.", place(),
         error.what());
  }
}

RowReader::RowReader(const DataOptions& options) : options_(options) {
  if (!options.rows) files_ = find_data_files(options.paths);
}

RowReader::~RowReader() = default;

bool RowReader::next(RawRow& row) {
  if (count_ == options_.limit) return false;
  if (options_.rows) return next_in_memory(row);
  while (!format_ || !next_in_file(row)) {
    if (opened_ == files_.size() && count_ > 0) return false;
    if (opened_ == files_.size()) {
      fail(ErrorCode::input, "{}: it has no rows. Give a file with at least one.",
           fmt::join(options_.paths, ", "));
    }
    open_next_file();
  }
  row.index = count_++;
  return true;
}

bool RowReader::is_ready() const { return options_.rows || (format_ && format_->is_ready()); }

bool RowReader::next_in_memory(RawRow& row) {
  if (count_ == std::ssize(*options_.rows)) return false;
  row = {.json = (*options_.rows)[count_], .index = count_, .file = {}};
  ++count_;
  if (row.json.size() > max_row_bytes) at_place(row.place(), refuse_long_row);
  return true;
}

void RowReader::open_next_file() {
  const std::string& path = files_[opened_++];
  File file = path == "-" ? File::standard_input() : File::open(path);
  name_ = path == "-" ? std::string_view("standard input") : path;
  format_ = at_place(name_, [&] { return open_format(std::move(file), options_); });
  format_ = with_final_responses(with_latest_groups(std::move(format_), path), path);
}

bool RowReader::next_in_file(RawRow& row) {
  row.file = name_;
  row.unit = format_->unit();
  row.has_only_texts = format_->has_only_texts();
  try {
    const bool has_row = format_->next(row.json);
    row.number = format_->number();
    if (!has_row) format_.reset();
    return has_row;
  } catch (const Error& error) {
    row.number = format_->number();
    fail(error.code(), "{}: {}", row.place(), error.what());
  }
}

}  // namespace rollmark
