#include "export/export.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "base/fail.h"
#include "base/fingerprint.h"
#include "base/strings.h"
#include "export/layout.h"
#include "io/data_files.h"
#include "io/rows.h"
#include "io/spool.h"
#include "rollout/messages.h"
#include "rollout/names.h"

namespace rollmark {
namespace {

namespace fs = std::filesystem;
using enum ExportFormat;

ExportFormat checked_format(const ExportOptions& options) {
  if (!options.format) {
    fail(ErrorCode::usage, "--format is missing. Give one of {}.",
         fmt::join(names_of(ExportFormat{}), ", "));
  }
  const ExportFormat format = *options.format;
  const bool chooses = format == sft || format == preference;
  for (const auto& [flag, is_misplaced] :
       {std::pair("--min-reward", options.min_reward && !chooses),
        {"--min-margin", options.min_margin != 0 && format != preference},
        {"--per-problem", options.per_problem && !chooses},
        {"--min-pass-rate", options.min_pass_rate != 0 && format != problems},
        {"--max-pass-rate", options.max_pass_rate != 1 && format != problems},
        {"--plain-text", options.plain_text && !chooses}}) {
    if (is_misplaced)
      fail(ErrorCode::usage, "--format {} has no {}. Remove it.", name_of(format), flag);
  }
  if (options.min_pass_rate > options.max_pass_rate)
    fail(ErrorCode::usage, "--min-pass-rate is above --max-pass-rate. Swap them.");
  return format;
}

/// The extension that says how to write the file.
std::string checked_type(const std::string& out, ExportFormat format) {
  if (out.empty()) fail(ErrorCode::usage, "--out is missing. Give a file, or - to print the rows.");
  if (out == "-") return format == csv ? ".csv" : ".jsonl";
  std::string type = lowered(fs::path(out).extension().string());
  if (format == csv ? type == ".csv" : type == ".jsonl" || type == ".json" || type == ".parquet")
    return type;
  fail(ErrorCode::usage, "{}: --format {} needs a file that ends in {}.", out, name_of(format),
       format == csv ? ".csv" : ".jsonl, .json or .parquet");
}

void refuse_to_overwrite(const fs::path& out, const std::vector<std::string>& inputs) {
  std::error_code ignored;
  const auto is_out = [&](const fs::path& path) { return fs::equivalent(path, out, ignored); };
  const bool is_of_a_run =
      fs::exists(out.parent_path() / "run.json", ignored) &&
      std::ranges::any_of(std::array{"run.json", "rollouts.jsonl", "summary.json", "spent.json",
                                     "trees.jsonl", "labels.jsonl"},
                          [&out](const char* name) { return out.filename() == name; });
  if (is_of_a_run || std::ranges::any_of(inputs, is_out))
    fail(ErrorCode::usage, "{}: it is an input, or a run's own file. Give another --out.",
         out.string());
}

/// All rollouts of each folder, also of one that `label` made.
DataOptions sources_of(DataOptions data) {
  data.limit.reset();
  if (data.rows) return data;
  data.paths = find_data_files(data.paths);
  for (std::string& file : data.paths) {
    const fs::path rollouts = fs::path(file).replace_filename("rollouts.jsonl");
    if (fs::path(file).filename() == "labels.jsonl" && fs::exists(rollouts)) file = rollouts;
  }
  return data;
}

Json manifest_beside(const std::string& file) {
  const fs::path manifest = fs::path(file).replace_filename("run.json");
  return fs::exists(manifest) ? read_json_object(manifest) : Json::object();
}

/// Empty unless all the files' runs had the same.
InputNames input_names(const std::vector<std::string>& files) {
  std::set<InputNames> all;
  for (const std::string& file : files)
    all.insert(manifest_beside(file).value("input_names", InputNames()));
  return all.size() == 1 ? *all.begin() : InputNames();
}

/// What the chat template of the files' runs got beside the messages.
Json template_columns(const std::vector<std::string>& files) {
  std::optional<Json> shared;
  for (const std::string& file : files) {
    const Json run = manifest_beside(file);
    const Json variables = run.value(Json::json_pointer("/config/chat_template_kwargs"), Json());
    Json columns = Json::object();
    if (run.contains("tools")) columns["tools"] = run["tools"];
    if (variables.is_string())
      columns["chat_template_kwargs"] = parse_json(variables.get<std::string>());
    if (shared.value_or(columns) != columns) {
      fail(ErrorCode::input, "{} and {} have other tools or template variables. Export each alone.",
           files[0], file);
    }
    shared = columns;
  }
  return shared.value_or(Json::object());
}

std::unique_ptr<Layout> layout_for(const ExportOptions& options, const DataOptions& data) {
  if (options.format == sft) return sft_layout(options, template_columns(data.paths));
  if (options.format == preference) return preference_layout(options, template_columns(data.paths));
  if (options.format == stepwise) return stepwise_layout();
  if (options.format == problems) return problems_layout(options, data, input_names(data.paths));
  if (options.format == apo) return apo_layout();
  return options.format == verl ? verl_layout(options.pad_id) : summary_layout();
}

/// All rows are checked before any is written, and wait in a temporary file.
class Groups {
 public:
  Groups(const DataOptions& data, ExportFormat format, Layout& layout, const std::stop_token& stop)
      : data_(data), compares_texts_(format != verl && format != csv && format != problems) {
    std::unordered_map<std::string, std::size_t> places;
    RowReader reader(data);
    for (RawRow raw; reader.next(raw);) {
      throw_if_stopped(stop);
      const Json row = raw.parse();
      const StoredRollout rollout = at_place(raw.place(), [&] { return read_rollout(row, data); });
      if (compares_texts_ && rollout.prompt.empty() && !rollout.has_failed)
        fail(ErrorCode::input, "{}: the row has no prompt. Score data that has prompts.",
             raw.place());
      at_place(raw.place(), [&] { layout.survey(rollout); });
      const auto [place, is_new] = places.try_emplace(key_of(rollout), members_.size());
      if (is_new) add_group(rollout.id);
      members_[place->second].push_back(spool_.size());
      spool_.add(raw.json);
      ++counts.rollouts;
      if (rollout.has_failed) ++counts.failed;
      has_verdicts |= rollout.correct.has_value();
    }
  }

  std::size_t size() const { return members_.size(); }

  std::vector<StoredRollout> at(std::size_t index) const {
    std::vector<StoredRollout> group;
    for (const std::size_t member : members_[index]) {
      group.push_back(read_rollout(parse_json(spool_.at(member)), data_));
      if (group.back().id.empty() || group.back().row->contains("response_ids"))
        group.back().id = ids_[index];
    }
    return group;
  }

  ExportSummary counts;
  bool has_verdicts = false;

 private:
  /// Trainers group by the id, and several folders may each count from 0.
  void add_group(std::string id) {
    const std::string number = std::to_string(members_.size());
    if (id.empty()) id = number;
    while (!taken_.insert(id).second) id += "/" + number;
    ids_.push_back(std::move(id));
    members_.emplace_back();
  }

  /// Responses that were scored apart may each have an id, so only their prompt joins them.
  /// An environment or an agent may give the rollouts of one problem different prompts.
  std::string key_of(const StoredRollout& rollout) const {
    Fingerprint key;
    if (rollout.row->contains("response_ids")) key.add(rollout.id);
    const bool is_by_id = !compares_texts_ && rollout.row->contains("response_ids") &&
                          rollout.row->contains("tool_use");
    key.add(dump_json(is_by_id ? rollout.row->value("prompt", Json())
                               : messages_to_json(rollout.prompt)));
    return key.text();
  }

  const DataOptions& data_;
  bool compares_texts_;
  Spool spool_;
  std::vector<std::vector<std::size_t>> members_;
  std::vector<std::string> ids_;
  std::unordered_set<std::string> taken_;
};

/// The group's rows, or none if `--keep` leaves it out.
std::vector<Json> kept_rows(std::vector<StoredRollout> group, const ExportOptions& options,
                            Layout& layout) {
  const auto has = [&group](bool verdict) {
    return std::ranges::count(group, verdict, &StoredRollout::correct) > 0;
  };
  if (options.keep == KeptGroups::all || has(true) == has(false))
    return layout.rows_of(std::move(group));
  const bool counts_problems = options.format == problems;
  const std::string reason =
      fmt::format("{} that are all {}", counts_problems ? "problems" : "rollouts of groups",
                  has(true) ? "right" : "wrong");
  layout.left_out[reason] += counts_problems ? 1 : std::ssize(group);
  return {};
}

std::unique_ptr<RowWriter> writer_for(std::string_view type, File& file,
                                      const std::vector<OutputColumn>& columns) {
  if (type == ".parquet")
    return columns.empty() ? write_parquet(file) : write_parquet(file, columns);
  if (type == ".csv") return write_csv(file, columns);
  return type == ".json" ? write_json_array(file) : write_json_lines(file);
}

}  // namespace

std::string left_out_text(const std::map<std::string, std::int64_t>& left_out) {
  std::vector<std::string> parts;
  parts.reserve(left_out.size());
  for (const auto& [reason, count] : left_out) parts.push_back(fmt::format("{} {}", count, reason));
  return parts.empty() ? "" : fmt::format("Left out: {}. ", joined(parts, ", "));
}

ExportSummary write_export(const RunConfig& config, const std::stop_token& stop) {
  const std::string type = checked_type(config.out, checked_format(config.exporting));
  const DataOptions data = sources_of(config.data);
  refuse_to_overwrite(config.out, data.paths);
  const std::unique_ptr<Layout> layout = layout_for(config.exporting, data);
  const Groups groups(data, config.exporting.format.value(), *layout, stop);
  ExportSummary summary = groups.counts;
  const bool keeps_mixed = config.exporting.keep == KeptGroups::mixed;
  if (keeps_mixed && !groups.has_verdicts)
    fail(ErrorCode::input, "--keep mixed needs verdicts. Score the rollouts with a verifier.");

  const auto write = [&](File& file) {
    std::unique_ptr<RowWriter> writer;
    for (std::size_t index = 0; index < groups.size(); ++index) {
      throw_if_stopped(stop);
      for (const Json& row : kept_rows(groups.at(index), config.exporting, *layout)) {
        if (!writer) writer = writer_for(type, file, layout->columns(row));
        writer->add(row);
        ++summary.written;
      }
    }
    if (!writer) {
      fail(ErrorCode::input, "The {} rollouts give no row; {} of them have failed. {}{}",
           summary.rollouts, summary.failed, left_out_text(layout->left_out),
           keeps_mixed ? "Sample more rollouts, or remove --keep mixed." : layout->why_empty());
    }
    writer->finish();
  };
  if (config.out == "-") {
    File out = File::standard_output();
    write(out);
  } else {
    fs::create_directories(fs::absolute(config.out).parent_path());
    replace_file(config.out, write);
  }
  summary.left_out = layout->left_out;
  return summary;
}

}  // namespace rollmark
