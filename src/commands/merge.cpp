#include "commands/merge.h"

#include <deque>
#include <limits>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "base/fail.h"
#include "base/strings.h"
#include "commands/report.h"
#include "io/columns.h"
#include "io/line_reader.h"
#include "io/rollout_row.h"
#include "io/step_columns.h"
#include "report/page.h"
#include "run_folder/shard_set.h"
#include "run_folder/summary_builder.h"

namespace rollmark {
namespace {

namespace fs = std::filesystem;

/// One of a shard's files, line by line.
class ShardFile {
 public:
  explicit ShardFile(const fs::path& path)
      : file_(File::open(path)),
        lines_([this](std::span<char> into) { return file_.read_some(into); },
               std::numeric_limits<std::size_t>::max()) {}

  /// Copies the next line, and gives its row to `take`.
  void copy_line(File& out, const std::function<void(const Json&)>& take) {
    ++number_;
    const auto line = lines_.next();
    if (!line || !line->ends_with('\n')) refuse("the file ends too soon");
    try {
      take(parse_json(*line));
    } catch (const std::exception& error) {
      refuse(error.what());
    }
    out.append(*line);
  }

  void expect_end() {
    ++number_;
    if (lines_.next()) refuse("the file has more rows than its summary counts");
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const {
    fail(ErrorCode::input, "{}, line {}: {}. Run that shard's command again to mend it.",
         file_.name(), number_, trimmed(cause, "."));
  }

  File file_;
  LineReader lines_;
  std::int64_t number_ = 0;
};

std::int64_t count_problems(const std::vector<fs::path>& folders) {
  std::vector<std::int64_t> counts;
  std::int64_t total = 0;
  for (const fs::path& folder : folders)
    total += counts.emplace_back(count_at(read_json_object(folder / "summary.json"), "/problems"));
  if (std::ranges::is_sorted(counts, std::greater()) && counts.front() - counts.back() <= 1)
    return total;
  fail(ErrorCode::input,
       "The shards' numbers of problems do not fit one data set. Run each on the same DATA.");
}

class Merger {
 public:
  Merger(const ShardSet& shards, const RunFolder& out, std::stop_token stop)
      : shards_(shards),
        out_(out),
        stop_(std::move(stop)),
        problems_(count_problems(shards.folders)),
        layout_(shards.manifest.layout()),
        summary_(shards.manifest) {}

  Summary merge() {
    out_.write_manifest(shards_.manifest);
    if (layout_.has_tree()) {
      interleave("trees.jsonl", [](ShardFile& from, File& to) {
        from.copy_line(to, [](const Json& row) { std::ignore = row.at("nodes"); });
      });
    }
    const auto merge_rollouts = [this](File* labels) {
      interleave("rollouts.jsonl",
                 [&](ShardFile& from, File& to) { copy_group(from, to, labels); });
    };
    if (layout_.has_labels) {
      replace_file(out_.path() / "labels.jsonl", [&](File& labels) { merge_rollouts(&labels); });
    } else {
      merge_rollouts(nullptr);
    }
    const RunCost cost = total_cost();
    out_.write_cost(cost);
    Summary summary = summary_.summary(cost);
    out_.write_summary(summary);
    return summary;
  }

 private:
  /// Problem k is in shard k mod N, and each shard holds its own in order.
  void interleave(const char* name, const std::function<void(ShardFile&, File&)>& copy_problem) {
    std::deque<ShardFile> files;
    for (const fs::path& folder : shards_.folders) files.emplace_back(folder / name);
    replace_file(out_.path() / name, [&](File& merged) {
      for (std::int64_t problem = 0; problem < problems_; ++problem) {
        throw_if_stopped(stop_);
        copy_problem(files[problem % files.size()], merged);
      }
      for (ShardFile& file : files) file.expect_end();
    });
  }

  void copy_group(ShardFile& from, File& to, File* labels) {
    RolloutGroup group;
    std::string id;
    Json first;
    std::size_t size = 1;
    std::string label_lines;
    const auto take = [&](const Json& row) {
      const bool is_first = group.trajectories.empty();
      if (is_first) first = row;
      if (is_first) id = text_of(row.at("id"));
      if (is_first && !ids_.insert(id).second)
        fail(ErrorCode::input, "an earlier shard or line has the id \"{}\" too", excerpt(id));
      add_row(row, layout_, group);
      if (text_of(row.at("id")) != id || row["sample"] != group.trajectories.size() - 1)
        fail(ErrorCode::input, "a rollout of the problem \"{}\" is missing", excerpt(id));
      size = group_size(row, layout_, shards_.manifest.config.n);
      const Json label = labels == nullptr ? Json() : label_row(row);
      if (!label.is_null()) label_lines += dump_json(label) + '\n';
    };
    while (group.trajectories.size() < size) from.copy_line(to, take);
    if (labels != nullptr) labels->append(label_lines);
    summary_.add(id, first, group);
  }

  RunCost total_cost() const {
    RunCost total;
    for (const fs::path& folder : shards_.folders) total.add(read_cost(folder));
    return total;
  }

  const ShardSet& shards_;
  const RunFolder& out_;
  std::stop_token stop_;
  std::int64_t problems_;
  RowLayout layout_;
  SummaryBuilder summary_;
  std::unordered_set<std::string> ids_;
};

}  // namespace

Summary merge_shards(const std::vector<std::string>& folders, const std::string& out,
                     const std::function<void(const std::string&)>& note,
                     const std::stop_token& stop) {
  if (folders.empty()) fail(ErrorCode::usage, "DIR is missing. Give the folder of each shard.");
  if (out.empty()) fail(ErrorCode::usage, "--out is missing. Give a folder for the results.");
  for (const std::string& folder : folders) {
    std::error_code ignored;
    if (!fs::equivalent(folder, out, ignored)) continue;
    fail(ErrorCode::usage, "{}: it is both a shard and --out. Give another folder.", folder);
  }
  ShardSet shards = gather_shards(folders);
  shards.manifest.config.out = out;
  const RunFolder merged(out);
  // They may have been retried or added to since an earlier merge.
  if (merged.has_rollouts()) {
    fail(ErrorCode::usage, "{}: it already holds rollouts. Delete it, or give another --out.", out);
  }
  Summary summary = Merger(shards, merged, stop).merge();
  write_or_warn([&] { report_runs({out}, "", stop); }, note);
  return summary;
}

}  // namespace rollmark
