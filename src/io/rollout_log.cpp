#include "io/rollout_log.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "core/strings.h"
#include "io/columns.h"
#include "io/line_reader.h"
#include "io/rollout_row.h"

namespace rollmark {
namespace {

struct Line {
  std::size_t problem;
  int sample;
  bool failed;
};

/// Nothing for a line that is cut off, damaged, or of no problem of this run.
std::optional<Line> identify(std::string_view text, const ProblemSet& problems) {
  if (!text.ends_with('\n')) return std::nullopt;
  try {
    const Json row = parse_json(text);
    const Trajectory trajectory = from_row(row, problems.has_tools());
    const auto problem = problems.index_of(text_of(row.value("id", Json())));
    if (!problem) return std::nullopt;
    return Line{.problem = *problem, .sample = trajectory.sample, .failed = trajectory.failed()};
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

RolloutLog::RolloutLog(std::filesystem::path path, const ProblemSet& problems, int group_size,
                       const std::stop_token& stop)
    : path_(std::move(path)),
      file_(File::open_for_append(path_)),
      extents_(problems.size()),
      has_tools_(problems.has_tools()) {
  scan(problems, group_size, stop);
}

void RolloutLog::scan(const ProblemSet& problems, int group_size, const std::stop_token& stop) {
  LineReader lines([this](std::span<char> into) { return file_.read_some(into); },
                   std::numeric_limits<std::size_t>::max());
  std::uint64_t offset = 0;
  std::uint64_t end_of_groups = 0;
  // The group being read, and the line that would continue it.
  Extent group;
  Line expected{};
  while (const auto text = lines.next()) {
    throw_if_stopped(stop);
    const std::uint64_t start = std::exchange(offset, offset + text->size());
    const auto line = identify(*text, problems);
    if (!line && text->ends_with('\n')) set_aside(*text);
    if (line && line->sample == 0) {
      group = {.offset = start};
      expected = *line;
    }
    if (!line || line->problem != expected.problem || line->sample != expected.sample) {
      expected.sample = 0;
      continue;
    }
    group.has_failure |= line->failed;
    if (++expected.sample < group_size) continue;
    group.size = offset - group.offset;
    extents_[line->problem] = group;
    end_of_groups = offset;
    expected.sample = 0;
  }
  if (end_of_groups < offset) file_.truncate(end_of_groups);
}

void RolloutLog::set_aside(std::string_view line) {
  File::open_for_append(damaged_path()).append(line);
  ++damaged_lines_;
}

std::filesystem::path RolloutLog::damaged_path() const {
  return path_.parent_path() / "damaged-lines.txt";
}

bool RolloutLog::is_done(std::size_t problem) const {
  return extents_[problem].size > 0 && !extents_[problem].has_failure;
}

std::vector<Trajectory> RolloutLog::read(std::size_t problem) const {
  const std::string text = file_.read_at(extents_[problem].offset, extents_[problem].size);
  std::vector<Trajectory> group;
  for (const std::string_view line : split(text, '\n')) {
    if (!line.empty()) group.push_back(from_row(parse_json(line), has_tools_));
  }
  return group;
}

void RolloutLog::append(std::size_t problem, const ProblemRow& row,
                        std::span<const Trajectory> group) {
  std::string text;
  for (const Trajectory& trajectory : group) {
    text += dump_json(to_row(*row.columns, trajectory));
    text += '\n';
  }
  const std::uint64_t offset = file_.size();
  try {
    file_.append(text);
  } catch (const Error&) {
    file_.truncate(offset);
    throw;
  }
  extents_[problem] = {.offset = offset,
                       .size = text.size(),
                       .has_failure = std::ranges::any_of(group, &Trajectory::failed)};
}

void RolloutLog::put_in_order(const std::stop_token& stop) {
  std::vector<Extent> ordered = extents_;
  std::uint64_t size = 0;
  for (Extent& extent : ordered) extent.offset = std::exchange(size, size + extent.size);
  const bool is_in_order =
      std::ranges::equal(ordered, extents_, {}, &Extent::offset, &Extent::offset);
  if (is_in_order && size == file_.size()) {
    file_.sync();
    return;
  }
  replace_file(path_, [&](File& sorted) {
    for (const Extent& extent : extents_) {
      throw_if_stopped(stop);
      sorted.append(file_.read_at(extent.offset, extent.size));
    }
  });
  file_ = File::open_for_append(path_);
  extents_ = std::move(ordered);
}

}  // namespace rollmark
