#include "run_folder/rollout_log.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "io/rollout_row.h"
#include "io/step_columns.h"

namespace rollmark {
namespace {

GroupLog::Identify rollout_places(const GroupSizes& sizes) {
  return [sizes, layout = sizes.layout](const Json& row) -> GroupLog::Place {
    RolloutGroup group;
    add_row(row, layout, group);
    const int size = group_size(row, layout, sizes.n);
    // A group with steps that is of the earlier size has all its rows, but is not done.
    const bool is_outgrown = layout.has_steps() && sizes.least < sizes.n && size < sizes.n;
    return {.sample = group.trajectories[0].sample,
            .group_size = size,
            .failed = group.trajectories[0].failed() || is_outgrown,
            .part = group.trajectories[0].part.value_or(0),
            .parts = layout.has_parts ? row.at("parts").get<int>() : 1,
            .least_size = layout.states_group() || layout.is_given ? size : sizes.least};
  };
}

GroupLog::Place tree_place(const Json& row) {
  if (!row.at("nodes").is_array()) fail(ErrorCode::input, "not a tree");
  return {};
}

}  // namespace

GroupLines lines_of(const ProblemRow& row, const RolloutGroup& group, RowLayout layout) {
  GroupLines lines{.rollouts = "",
                   .has_failure = std::ranges::any_of(group.trajectories, &Trajectory::failed)};
  if (layout.has_tree()) lines.tree = dump_json(tree_row((*row.columns)["id"], group.tree)) + '\n';
  // One row at a time, since each repeats all the columns of its problem.
  for (std::size_t i = 0; i < group.trajectories.size(); ++i) {
    for (const Json& part : rows_of(*row.columns, group, i, layout)) {
      append_json(part, lines.rollouts);
      lines.rollouts += '\n';
    }
    if (i == 0) lines.rollouts.reserve((lines.rollouts.size() + 1024) * group.trajectories.size());
  }
  return lines;
}

RolloutLog::RolloutLog(const std::filesystem::path& path, const ProblemIds& problems,
                       const GroupSizes& sizes, const std::stop_token& stop)
    : folder_(path.parent_path()),
      problems_(problems.size()),
      layout_(sizes.layout),
      rows_(path, problems, rollout_places(sizes), stop) {
  if (layout_.has_tree()) trees_.emplace(folder_ / "trees.jsonl", problems, tree_place, stop);
}

bool RolloutLog::is_done(std::size_t problem) const {
  return rows_.is_done(problem) && (!trees_ || trees_->is_done(problem));
}

std::int64_t RolloutLog::damaged_lines() const {
  return rows_.damaged_lines() + (trees_ ? trees_->damaged_lines() : 0);
}

RolloutGroup RolloutLog::read(std::size_t problem) const {
  Json ignored;
  return read(problem, ignored);
}

RolloutGroup RolloutLog::read(std::size_t problem, Json& row) const {
  RolloutGroup group;
  rows_.read(problem, [&](Json next) {
    add_row(next, layout_, group);
    row = std::move(next);
  });
  return group;
}

std::vector<Json> RolloutLog::read_rows(std::size_t problem) const {
  std::vector<Json> rows;
  rows_.read(problem, [&rows](Json row) { rows.push_back(std::move(row)); });
  return rows;
}

void RolloutLog::append(std::size_t problem, const GroupLines& lines) {
  if (trees_ && !lines.tree.empty()) trees_->append(problem, lines.tree, false);
  rows_.append(problem, lines.rollouts, lines.has_failure);
}

void RolloutLog::finish(const std::stop_token& stop) {
  rows_.put_in_order(stop);
  if (trees_) trees_->put_in_order(stop);
  if (!layout_.has_labels) return;
  replace_file(folder_ / "labels.jsonl", [&](File& file) {
    for (std::size_t problem = 0; problem < problems_; ++problem) {
      throw_if_stopped(stop);
      for (const Json& rollout : read_rows(problem)) {
        if (const Json row = label_row(rollout); !row.is_null()) file.append(dump_json(row) + '\n');
      }
    }
  });
}

}  // namespace rollmark
