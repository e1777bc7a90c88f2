#include "commands/data_source.h"

#include <nlohmann/json.hpp>

#include "hub/hub_dataset.h"
#include "io/rows.h"

namespace rollmark {
namespace {

std::int64_t count_rows(const std::string& path, int most) {
  const DataOptions file{.paths = {path}, .limit = most};
  RowReader reader(file);
  std::int64_t count = 0;
  for (RawRow row; reader.next(row);) ++count;
  return count;
}

void add_files_of(const HubDataset& dataset, std::optional<int> limit,
                  std::vector<std::string>& paths) {
  std::int64_t rows = 0;
  for (std::size_t file = 0; file < dataset.files() && (!limit || rows < *limit); ++file) {
    paths.push_back(dataset.fetch(file));
    if (limit && file + 1 < dataset.files()) rows += count_rows(paths.back(), *limit);
  }
}

}  // namespace

RunConfig with_data_at_hand(RunConfig config, const std::function<void(const std::string&)>& note,
                            const std::stop_token& stop) {
  DataOptions& data = config.data;
  if (!data.prompts.empty() && !data.rows && data.paths.empty()) {
    std::vector<std::string> rows;
    rows.reserve(data.prompts.size());
    for (const std::string& text : data.prompts) rows.push_back(dump_json({{"prompt", text}}));
    data = {.paths = {}, .rows = std::make_shared<const std::vector<std::string>>(rows)};
  }
  if (data.rows) return config;
  for (const std::string& path : std::exchange(data.paths, {})) {
    if (path.starts_with(hub_data_prefix)) {
      add_files_of(HubDataset(path, note, stop), data.limit, data.paths);
    } else {
      data.paths.push_back(path);
    }
  }
  return config;
}

}  // namespace rollmark
