#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "base/bridge.h"
#include "base/fail.h"
#include "base/json.h"
#include "base/strings.h"
#include "io/conversation.h"
#include "io/formats/format.h"

namespace rollmark {
namespace {

using Cells = std::vector<std::string>;

constexpr std::size_t head_bytes = 1 << 16;
constexpr int most_rows_above_header = 50;

bool is_blank(const std::string& cell) { return trimmed(cell).empty(); }

/// Collects the cells of one row after another.
class CellReader {
 public:
  explicit CellReader(char separator) : reader_(rm_csv_new(separator), rm_csv_free) {}

  /// Takes text from the front of `text`. True when a row is complete, which `take` then gives.
  bool feed(std::string_view& text) {
    if (scratch_.size() < text.size()) scratch_.resize(text.size());
    while (!text.empty()) {
      const RmCsvStep step = rm_csv_read(reader_.get(), borrowed(text), scratch_.data());
      text.remove_prefix(step.read);
      cells_.back().append(scratch_, 0, step.written);
      bytes_ += step.written;
      if (bytes_ > max_row_bytes) refuse_long_row();
      if (step.ends_row) return true;
      if (cells_.size() > max_json_keys) {
        fail(ErrorCode::input, "the row has more than {} cells. Remove some columns.",
             max_json_keys);
      }
      if (step.ends_cell) cells_.emplace_back();
    }
    return false;
  }

  bool is_inside_row() const { return bytes_ > 0 || cells_.size() > 1; }

  Cells take() {
    bytes_ = 0;
    return std::exchange(cells_, Cells(1));
  }

 private:
  std::unique_ptr<RmCsv, void (*)(RmCsv*)> reader_;
  std::string scratch_;
  Cells cells_{1};
  std::size_t bytes_ = 0;
};

struct Layout {
  char separator = ',';
  /// Counted from 0, without empty lines.
  int header = 0;
};

/// The separator and the row that give the most known names, and then the most cells.
Layout find_layout(std::string head, const std::vector<std::string>& known) {
  head += '\n';
  Layout best;
  std::pair<std::ptrdiff_t, std::ptrdiff_t> best_rank;
  for (const char separator : {',', '\t', ';', '|'}) {
    CellReader reader(separator);
    std::string_view text = head;
    std::optional<std::size_t> header_width;
    for (int row = 0; row <= most_rows_above_header && reader.feed(text); ++row) {
      const Cells cells = reader.take();
      const auto names = std::ranges::count_if(cells, [&](const std::string& cell) {
        return std::ranges::count(known, lowered(trimmed(cell))) > 0;
      });
      const auto filled = std::ssize(cells) - std::ranges::count_if(cells, is_blank);
      // A header with a row of its own is no title, so no later row can take its place.
      if (header_width == cells.size() && names == 0 && filled > 1) break;
      if (names > 1) header_width = cells.size();
      // With no known name, only the first row can be shown as the header.
      if ((names == 0 && row > 0) || std::pair(names, filled) <= best_rank) continue;
      best_rank = {names, filled};
      best = {separator, row};
    }
  }
  return best;
}

bool looks_like_python_list(const std::string& text) {
  return text.starts_with("['") && (text.ends_with("']") || text.ends_with("\"]"));
}

/// A cell cannot say whether it holds one response or several. Where both sides of a preference
/// are lists of texts, they are several.
void read_preference_lists(Json& row) {
  std::vector<Json*> sides;
  for (auto& [name, cell] : row.get_ref<Json::object_t&>()) {
    const std::string key = lowered(name);
    if ((key == "chosen" || key == "rejected") && cell.is_string()) sides.push_back(&cell);
  }
  if (sides.size() != 2) return;
  std::vector<Json> lists;
  for (const Json* cell : sides) {
    Json list = list_in(*cell);
    if (!list.empty() && std::ranges::all_of(list, &Json::is_string)) {
      lists.push_back(std::move(list));
    } else if (!looks_like_python_list(cell->get_ref<const std::string&>())) {
      return;
    }
  }
  if (lists.size() != sides.size()) {
    fail(ErrorCode::input,
         "chosen and rejected look like lists in Python's notation. Write them with json.dumps, "
         "or save the table as JSON Lines or Parquet.");
  }
  for (std::size_t i = 0; i < sides.size(); ++i) *sides[i] = std::move(lists[i]);
}

class Table final : public FormatReader {
 public:
  Table(TextInput input, Layout layout)
      : input_(std::move(input)), reader_(layout.separator), layout_(layout) {}

  bool has_only_texts() const override { return true; }

  bool next(std::string& json) override {
    Cells cells;
    for (; rows_read_ <= layout_.header; ++rows_read_) {
      if (!next_cells(cells)) return false;
      if (rows_read_ == layout_.header) set_header(cells);
    }
    do {
      if (!next_cells(cells)) return false;
    } while (std::ranges::all_of(cells, is_blank) || cells == header_);
    json = to_json(cells);
    return true;
  }

  bool is_ready() const override { return !input_.buffered().empty(); }

 private:
  bool next_cells(Cells& cells) {
    do {
      if (!reader_.is_inside_row()) number_ = lines_read_ + (line_.empty() ? 1 : 0);
      if (line_.empty() && !next_line()) return false;
    } while (!reader_.feed(line_));
    cells = reader_.take();
    if (!std::ranges::all_of(cells, is_utf8)) refuse_other_encoding();
    return true;
  }

  bool next_line() {
    line_ = input_.take_line();
    ++lines_read_;
    if (!line_.empty()) return true;
    // The last line may lack its newline.
    if (!std::exchange(has_ended_, true)) line_ = "\n";
    if (line_.empty() && reader_.is_inside_row()) {
      fail(ErrorCode::input,
           R"(a quote is never closed. Close it, and write a quote in a cell as "".)");
    }
    return !line_.empty();
  }

  void set_header(const Cells& cells) {
    header_ = cells;
    std::set<std::string> seen;
    for (const std::string& cell : cells) {
      names_.emplace_back(trimmed(cell));
      if (!is_blank(cell) && !seen.insert(names_.back()).second) {
        fail(ErrorCode::input, R"(two columns are named "{}". Rename one.)", excerpt(cell));
      }
    }
  }

  std::string to_json(Cells& cells) const {
    while (cells.size() > names_.size() && is_blank(cells.back())) cells.pop_back();
    if (cells.size() > names_.size()) {
      fail(ErrorCode::input,
           "the row has {} cells, but the header has {}. Put quotes around a cell that holds {:?}.",
           cells.size(), names_.size(), layout_.separator);
    }
    Json row = Json::object();
    auto& members = row.get_ref<Json::object_t&>();
    members.reserve(names_.size());
    for (std::size_t at = 0; at < names_.size(); ++at) {
      const bool is_there = at < cells.size();
      if (names_[at].empty() && (!is_there || is_blank(cells[at]))) continue;
      members.emplace_back(names_[at].empty() ? fmt::format("column_{}", at + 1) : names_[at],
                           is_there ? Json(std::move(cells[at])) : Json());
    }
    read_preference_lists(row);
    return dump_json(row);
  }

  TextInput input_;
  CellReader reader_;
  Layout layout_;
  Cells header_;
  Cells names_;
  /// What is left of the latest line.
  std::string_view line_;
  std::int64_t lines_read_ = 0;
  int rows_read_ = 0;
  bool has_ended_ = false;
};

}  // namespace

std::unique_ptr<FormatReader> read_table(TextInput input, const std::vector<std::string>& known) {
  while (input.buffered().size() < head_bytes && input.read_more()) {
  }
  const Layout layout = find_layout(std::string(input.buffered().substr(0, head_bytes)), known);
  return std::make_unique<Table>(std::move(input), layout);
}

}  // namespace rollmark
