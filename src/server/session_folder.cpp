#include "server/session_folder.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "io/columns.h"
#include "io/line_reader.h"
#include "io/rollout_row.h"
#include "server/service.h"

namespace rollmark::server {

SessionFolder::SessionFolder(const std::string& path, const Manifest& manifest)
    : folder_(path), summary_(manifest), cost_(read_cost(path)) {
  if (const std::optional<Manifest> earlier = folder_.earlier_manifest()) {
    check_same_run(folder_.path(), *earlier, manifest);
  } else {
    folder_.write_manifest(manifest);
  }
  file_.emplace(File::open_for_append(folder_.rollouts_path()));
  read_earlier();
}

/// Cuts off a session that was half written.
void SessionFolder::read_earlier() {
  File& file = file_.value();
  LineReader lines([&file](std::span<char> into) { return file.read_some(into); }, SIZE_MAX);
  std::uint64_t offset = 0;
  std::uint64_t end_of_sessions = 0;
  RolloutGroup group;
  int number = 1;
  for (auto line = lines.next(); line && line->ends_with('\n'); line = lines.next(), ++number) {
    offset += line->size();
    const Json row =
        at_place(fmt::format("{}, line {}", folder_.rollouts_path().string(), number), [&] {
          Json parsed = parse_json(*line);
          add_row(parsed, session_layout, group);
          return parsed;
        });
    if (count_at(row, "/part") + 1 < count_at(row, "/parts")) continue;
    summary_.add(*ids_.insert(text_of(row.at("id"))).first, row, std::exchange(group, {}));
    end_of_sessions = offset;
  }
  if (end_of_sessions < file.size()) file.truncate(end_of_sessions);
  if (end_of_sessions > 0) folder_.write_summary(summary_.summary(cost_));
}

std::string SessionFolder::claim_id(const std::string& wanted) {
  const std::lock_guard lock(mutex_);
  std::string id = wanted;
  while (!ids_.insert(id).second) id = fmt::format("{}/{}", id, ids_.size());
  return id;
}

void SessionFolder::add(const Json& columns, const RolloutGroup& group,
                        const std::vector<Json>& rows) {
  std::string lines;
  for (const Json& row : rows) lines += dump_json(row) + '\n';
  const std::lock_guard lock(mutex_);
  file_.value().append_whole(lines);
  summary_.add(text_of(columns["id"]), columns, group);
  cost_.computed_tokens += group.trajectories.at(0).computed_tokens;
  folder_.write_cost(cost_);
  folder_.write_summary(summary_.summary(cost_));
}

}  // namespace rollmark::server
