#include "io/latest_groups.h"

#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "base/json.h"
#include "io/columns.h"
#include "io/rollout_row.h"

namespace rollmark {
namespace {

namespace fs = std::filesystem;

struct StoredGroup {
  std::string id;
  std::int64_t first_line = 0;
  std::int64_t last_line = 0;
  std::int64_t last_sample = 0;
};

std::vector<StoredGroup> groups_in(const fs::path& file) {
  std::vector<StoredGroup> groups;
  std::ifstream stream(file);
  std::int64_t number = 0;
  for (std::string line; std::getline(stream, line);) {
    ++number;
    // A damaged row is refused where it is parsed, with its place.
    const Json row = Json::parse(line, nullptr, /*allow_exceptions=*/false);
    if (!row.contains("id") || !row.contains("sample")) continue;
    const std::string id = text_of(row["id"]);
    if (!continues_group(row) || groups.empty() || groups.back().id != id)
      groups.push_back({id, number});
    groups.back().last_line = number;
    groups.back().last_sample = count_at(row, "/sample");
  }
  return groups;
}

/// The first line of each replaced group, by its last line.
std::map<std::int64_t, std::int64_t> replaced_lines(const std::vector<StoredGroup>& groups) {
  std::map<std::int64_t, std::int64_t> replaced;
  std::unordered_map<std::string_view, const StoredGroup*> latest;
  for (const StoredGroup& group : groups) {
    const StoredGroup* earlier = std::exchange(latest[group.id], &group);
    if (earlier == nullptr) continue;
    const bool is_torn = &group == &groups.back() && group.last_sample < earlier->last_sample;
    const StoredGroup& loser = is_torn ? group : *earlier;
    replaced.emplace(loser.last_line, loser.first_line);
  }
  return replaced;
}

class LatestGroups final : public FormatReader {
 public:
  LatestGroups(std::unique_ptr<FormatReader> rows, const fs::path& file)
      : rows_(std::move(rows)), replaced_(replaced_lines(groups_in(file))) {}

  bool next(std::string& json) override {
    bool has_row = true;
    while (has_row) {
      has_row = rows_->next(json);
      number_ = rows_->number();
      const auto group = replaced_.lower_bound(number_);
      if (group == replaced_.end() || group->second > number_) break;
    }
    return has_row;
  }

 private:
  std::unique_ptr<FormatReader> rows_;
  std::map<std::int64_t, std::int64_t> replaced_;
};

}  // namespace

std::unique_ptr<FormatReader> with_latest_groups(std::unique_ptr<FormatReader> rows,
                                                 const fs::path& file) {
  const bool is_unfinished = file.filename() == "rollouts.jsonl" &&
                             fs::exists(file.parent_path() / "run.json") &&
                             !fs::exists(file.parent_path() / "summary.json");
  if (!is_unfinished) return rows;
  return std::make_unique<LatestGroups>(std::move(rows), file);
}

}  // namespace rollmark
