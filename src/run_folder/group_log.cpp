#include "run_folder/group_log.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "io/columns.h"
#include "io/line_reader.h"

namespace rollmark {
namespace {

struct Line : GroupLog::Place {
  std::size_t problem = 0;
};

/// Nothing for a line that is cut off, damaged, or of no problem of this run.
std::optional<Line> read_line(std::string_view text, const ProblemIds& problems,
                              const GroupLog::Identify& identify) {
  if (!text.ends_with('\n')) return std::nullopt;
  try {
    const Json row = parse_json(text);
    const GroupLog::Place place = identify(row);
    return Line{place, problems.index_of(text_of(row.at("id"))).value()};
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace

GroupLog::GroupLog(std::filesystem::path path, const ProblemIds& problems, const Identify& identify,
                   const std::stop_token& stop)
    : path_(std::move(path)), file_(File::open_for_append(path_)), extents_(problems.size()) {
  scan(problems, identify, stop);
}

void GroupLog::scan(const ProblemIds& problems, const Identify& identify,
                    const std::stop_token& stop) {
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
    const auto line = read_line(*text, problems, identify);
    if (!line && text->ends_with('\n')) set_aside(*text);
    if (line && line->sample == 0 && line->part == 0) {
      group = {.offset = start};
      expected = *line;
    }
    if (!line || line->problem != expected.problem || line->sample != expected.sample ||
        line->part != expected.part) {
      expected.sample = expected.part = 0;
      continue;
    }
    group.has_failure |= line->failed;
    if (++expected.part < line->parts) continue;
    expected.part = 0;
    group.samples = ++expected.sample;
    group.size = offset - group.offset;
    const bool is_whole = group.samples >= line->group_size;
    Extent& stored = extents_[line->problem];
    if (is_whole) expected.sample = 0;
    if (!is_whole && group.samples < std::max(line->least_size, stored.samples + 1)) continue;
    stored = group;
    stored.has_failure |= !is_whole;
    end_of_groups = offset;
  }
  if (end_of_groups < offset) file_.truncate(end_of_groups);
}

void GroupLog::set_aside(std::string_view line) {
  File::open_for_append(damaged_path()).append(line);
  ++damaged_lines_;
}

std::filesystem::path GroupLog::damaged_path() const {
  return path_.parent_path() / "damaged-lines.txt";
}

bool GroupLog::is_done(std::size_t problem) const {
  return extents_[problem].size > 0 && !extents_[problem].has_failure;
}

void GroupLog::read(std::size_t problem, const std::function<void(Json)>& take) const {
  Extent rest = extents_[problem];
  if (rest.size == 0) return;
  const auto fetch = [&](std::span<char> into) {
    into = into.first(std::min<std::uint64_t>(into.size(), rest.size));
    file_.read_at(std::exchange(rest.offset, rest.offset + into.size()), into);
    rest.size -= into.size();
    return into.size();
  };
  LineReader lines(fetch, std::numeric_limits<std::size_t>::max());
  while (const auto line = lines.next()) take(parse_json(*line));
}

void GroupLog::append(std::size_t problem, std::string_view lines, bool has_failure) {
  const std::uint64_t offset = file_.size();
  file_.append_whole(lines);
  extents_[problem] = {.offset = offset, .size = lines.size(), .has_failure = has_failure};
}

void GroupLog::rewrite(const std::function<void(const Append&)>& write) {
  std::vector<Extent> extents(extents_.size());
  replace_file(path_, [&](File& file) {
    std::uint64_t size = 0;
    write([&](std::size_t problem, std::string_view lines, bool has_failure) {
      file.append(lines);
      extents[problem] = {std::exchange(size, size + lines.size()), lines.size(), has_failure};
    });
  });
  file_ = File::open_for_append(path_);
  extents_ = std::move(extents);
}

void GroupLog::put_in_order(const std::stop_token& stop) {
  std::vector<Extent> ordered = extents_;
  std::uint64_t size = 0;
  for (Extent& extent : ordered) extent.offset = std::exchange(size, size + extent.size);
  const bool is_in_order =
      std::ranges::equal(ordered, extents_, {}, &Extent::offset, &Extent::offset);
  if (is_in_order && size == file_.size()) {
    file_.sync();
    return;
  }
  rewrite([&](const Append& append_group) {
    for (std::size_t problem = 0; problem < extents_.size(); ++problem) {
      throw_if_stopped(stop);
      const Extent& extent = extents_[problem];
      append_group(problem, file_.read_at(extent.offset, extent.size), extent.has_failure);
    }
  });
}

}  // namespace rollmark
