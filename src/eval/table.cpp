#include "eval/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <vector>

#include "base/strings.h"

namespace rollmark {
namespace {

using Path = Json::json_pointer;

std::string title_of(const std::string& key) {
  return figure_titles().contains(key) ? figure_titles().at(key) : key;
}

std::string cell(const Json& column, const Path& path) {
  if (!column.contains(path)) return "";
  const Json& value = column[path];
  if (value.is_null()) return "not measured";
  if (value.is_number_integer()) return dump_json(value);
  const Path interval = path.parent_pointer() / "intervals" / path.back();
  const Json ends = column.contains(interval) ? column[interval] : Json();
  if (ends.is_null()) return fmt::format("{:.3f}", value.get<double>());
  return fmt::format("{:.3f} [{:.3f}, {:.3f}]", value.get<double>(), ends[0].get<double>(),
                     ends[1].get<double>());
}

class Table {
 public:
  explicit Table(const Json& report) {
    for (const auto& [name, figures] : report["rewards"].items()) add_column(name, figures);
    if (report.contains("total")) add_column("total", report["total"]);
    add_column("longer answer wins", report["baseline"]);
  }

  void add_heading(std::string text) { lines_.insert(lines_.end(), {{}, {std::move(text)}}); }

  void add_line(std::string_view title, const Path& path) {
    std::vector<std::string> line{std::string(title)};
    for (const Json* column : columns_) line.push_back(cell(*column, path));
    lines_.push_back(std::move(line));
  }

  /// The keys that any column has at a path, in the order in which they first appear.
  std::vector<std::string> keys_at(const Path& path, bool of_plain_values) const {
    Json keys = Json::object();
    for (const Json* column : columns_) {
      if (!column->contains(path)) continue;
      for (const auto& [key, value] : (*column)[path].items()) {
        if (!of_plain_values || value.is_number() || value.is_null()) keys[key] = true;
      }
    }
    std::vector<std::string> names;
    for (const auto& [key, ignored] : keys.items()) names.push_back(key);
    return names;
  }

  std::string text() const {
    std::vector<std::size_t> widths(columns_.size() + 1);
    for (const auto& line : lines_) {
      for (std::size_t i = 0; line.size() > 1 && i < line.size(); ++i)
        widths[i] = std::max(widths[i], line[i].size());
    }
    std::string result;
    for (const auto& line : lines_) {
      std::string text;
      for (std::size_t i = 0; i < line.size(); ++i)
        text += fmt::format("{:<{}}", line[i], widths[i] + 3);
      result += text.substr(0, text.find_last_not_of(' ') + 1);
      result += '\n';
    }
    return result;
  }

 private:
  void add_column(const std::string& name, const Json& figures) {
    lines_[0].push_back(name);
    columns_.push_back(&figures);
  }

  std::vector<const Json*> columns_;
  std::vector<std::vector<std::string>> lines_{{""}};
};

/// A line for each object under `group`, with its figure at `within`.
void add_section(Table& table, const std::string& heading, const char* group, const Path& within) {
  const std::vector<std::string> keys = table.keys_at(Path() / group, false);
  if (!keys.empty()) table.add_heading(heading);
  for (const std::string& key : keys)
    table.add_line("  " + printable(excerpt(key)), Path() / group / key / within);
}

}  // namespace

const std::map<std::string, std::string>& figure_titles() {
  static const std::map<std::string, std::string> titles{
      {"rows", "rows scored"},
      {"failed", "rows failed, left out"},
      {"truncated", "rows with a cut text"},
      {"label_ties", "tied labels, left out"},
      {"reward_ties", "tied rewards"},
      {"pair_accuracy", "pair accuracy, ties wrong"},
      {"pair_accuracy_half_ties", "pair accuracy, ties half"},
      {"pair_accuracy_chosen_longer", "pair accuracy, better one is longer"},
      {"pair_accuracy_chosen_shorter", "pair accuracy, better one is shorter"},
      {"length_correlation", "rank correlation with length"},
      {"processbench", "ProcessBench"},
      {"processbench_best", "ProcessBench at the best"},
      {"processbench_held_out", "ProcessBench, held out"},
      {"auroc", "AUROC"},
      {"step_auroc", "AUROC of steps"},
      {"brier", "Brier score"},
      {"ece", "expected calibration error"},
      {"ace", "average calibration error"},
      {"mce", "maximum calibration error"},
      {"ece_quantile", "expected, quantile bins"},
      {"ace_quantile", "average, quantile bins"},
      {"mce_quantile", "maximum, quantile bins"}};
  return titles;
}

std::string main_figure(const Json& report) {
  for (const Json& figures : report["rewards"]) {
    if (figures.contains("step_auroc")) return "processbench";
  }
  return report["layout"] == "preferences" ? "pair_accuracy" : "auroc";
}

std::string eval_table(const Json& report) {
  Table table(report);
  const std::vector<std::string> keys = table.keys_at(Path(), true);
  for (const std::string& key : keys)
    table.add_line(replaced(title_of(key), "_", " "), Path() / key);
  add_section(table,
              "Expected calibration error on half of the prompts, after fitting on the others:",
              "calibration", Path("/ece"));
  add_section(table, "RewardBench:", "rewardbench", Path());
  add_section(table, "RewardBench 2:", "rewardbench2", Path());

  const std::string main = main_figure(report);
  add_section(table, fmt::format("By subset, {}:", title_of(main)), "subsets", Path() / main);
  return fmt::format(
      "{} rows of {}, with {} prompts. In brackets: 95% intervals over prompts.\n\n{}",
      dump_json(report["rows"]), report["layout"].get<std::string>(), dump_json(report["prompts"]),
      table.text());
}

}  // namespace rollmark
