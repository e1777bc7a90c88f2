#include "run_folder/rollout_log.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "io/rollout_row.h"
#include "io/step_columns.h"

namespace rollmark {
namespace {

GroupLog::Identify rollout_places(RowLayout layout, int n) {
  return [layout, n](const Json& row) -> GroupLog::Place {
    RolloutGroup group;
    add_row(row, layout, group);
    return {.sample = group.trajectories[0].sample,
            .group_size = group_size(row, layout, n),
            .failed = group.trajectories[0].failed(),
            .part = group.trajectories[0].part.value_or(0),
            .parts = layout.has_parts ? row.at("parts").get<int>() : 1};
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
  if (layout.has_guide) lines.tree = dump_json(tree_row((*row.columns)["id"], group.tree)) + '\n';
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

RolloutLog::RolloutLog(const std::filesystem::path& path, const ProblemSet& problems, int n,
                       const std::stop_token& stop)
    : folder_(path.parent_path()),
      problems_(problems.size()),
      layout_(problems.layout()),
      rows_(path, problems, rollout_places(layout_, n), stop) {
  if (layout_.has_guide) trees_.emplace(folder_ / "trees.jsonl", problems, tree_place, stop);
}

bool RolloutLog::is_done(std::size_t problem) const {
  return rows_.is_done(problem) && (!trees_ || trees_->is_done(problem));
}

std::int64_t RolloutLog::damaged_lines() const {
  return rows_.damaged_lines() + (trees_ ? trees_->damaged_lines() : 0);
}

RolloutGroup RolloutLog::read(std::size_t problem) const {
  RolloutGroup group;
  rows_.read(problem, [&](const Json& row) { add_row(row, layout_, group); });
  return group;
}

std::vector<Json> RolloutLog::read_rows(std::size_t problem) const {
  std::vector<Json> rows;
  rows_.read(problem, [&rows](Json row) { rows.push_back(std::move(row)); });
  return rows;
}

void RolloutLog::append(std::size_t problem, const GroupLines& lines) {
  if (trees_) trees_->append(problem, lines.tree, false);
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
