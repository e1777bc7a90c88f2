#include "io/whole_run.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/json.h"
#include "base/strings.h"

namespace rollmark {
namespace {

namespace fs = std::filesystem;

void require_count(const fs::path& file, std::int64_t expected, const char* noun,
                   const auto& count_in) {
  std::ifstream stream(file);
  std::int64_t found = 0;
  for (std::string line; std::getline(stream, line);) found += count_in(line);
  if (found >= expected) return;
  fail(ErrorCode::input,
       "{0}: it has {1} of the run's {2} {3}. Restore it, or delete summary.json and run the "
       "folder's command again. To read what it has, give {0} as DATA.",
       file.string(), found, expected, noun);
}

std::int64_t labels_in(const std::string& line) {
  const Json row = Json::parse(line, nullptr, /*allow_exceptions=*/false);
  return row.contains("labels") ? std::ssize(row["labels"]) : 0;
}

}  // namespace

void require_whole_run(const fs::path& folder) {
  if (!fs::exists(folder / "summary.json")) return;
  const Json summary = read_json_object(folder / "summary.json");
  require_count(folder / "rollouts.jsonl", count_at(summary, "/rollouts"), "rollouts",
                [](const std::string& line) { return trimmed(line).empty() ? 0 : 1; });
  if (fs::exists(folder / "labels.jsonl"))
    require_count(folder / "labels.jsonl", count_at(summary, "/labels/steps"), "labels", labels_in);
}

}  // namespace rollmark
