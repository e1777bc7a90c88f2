#include "run_folder/run_folder.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "options/options.h"
#include "report/page.h"
#include "run_folder/summary_json.h"

namespace rollmark {
namespace {

namespace fs = std::filesystem;

File lock_folder(const fs::path& path) {
  refuse_dash(path, "a folder");
  std::error_code error;
  fs::create_directories(path, error);
  if (error) {
    fail(ErrorCode::input, "{}: cannot create the folder: {}. Give another with --out.",
         path.string(), error.message());
  }
  File lock = File::open_for_append(path / ".lock");
  if (!lock.try_lock()) {
    fail(ErrorCode::usage,
         "{}: the folder is in use by another rollmark process. Wait for it, or give another with "
         "--out.",
         path.string());
  }
  return lock;
}

}  // namespace

RunFolder::RunFolder(fs::path path) : path_(std::move(path)), lock_(lock_folder(path_)) {}

std::optional<Manifest> RunFolder::earlier_manifest() const {
  const fs::path file = path_ / "run.json";
  if (!fs::exists(file)) {
    for (const char* name : {"rollouts.jsonl", "summary.json", "spent.json"}) {
      if (!fs::exists(path_ / name)) continue;
      fail(
          ErrorCode::input,
          "{}: it has {} but no run.json, so it cannot be resumed. Give another folder with --out.",
          path_.string(), name);
    }
    return std::nullopt;
  }
  try {
    return read_manifest(path_);
  } catch (const std::exception& error) {
    fail(ErrorCode::input,
         "{}: cannot resume it ({}). Restore run.json, use the release that wrote it, or give "
         "another folder with --out.",
         path_.string(), error.what());
  }
}

void RunFolder::write_manifest(const Manifest& manifest) const {
  write_json_file(path_ / "run.json", manifest_to_json(manifest));
}

void check_same_run(const fs::path& folder, const Manifest& earlier, const Manifest& now) {
  if (earlier.command != now.command) {
    fail(ErrorCode::usage, "{}: rollmark {} made it. Give another folder with --out.",
         folder.string(), earlier.command);
  }
  const std::string found = differences(earlier, now);
  if (found.empty()) return;
  fail(ErrorCode::usage,
       "{}: it holds another run: {}. Undo that to resume it, or give another folder with --out.",
       folder.string(), found);
}

void RunCost::add(const RunCost& more) {
  computed_tokens += more.computed_tokens;
  seconds += more.seconds;
  guide_tokens += more.guide_tokens;
  guide_seconds += more.guide_seconds;
}

RunCost read_cost(const fs::path& folder) {
  const fs::path file = folder / "spent.json";
  if (!fs::exists(file)) return {};
  try {
    const Json stored = read_json_object(file);
    return {.computed_tokens = stored.at("computed"),
            .seconds = stored.at("seconds"),
            .guide_tokens = stored.value("guide_computed", std::int64_t{0}),
            .guide_seconds = stored.value("guide_seconds", 0.0)};
  } catch (const std::exception&) {
    fail(ErrorCode::input, "{}: it is damaged. Delete it: only the count of costs is lost.",
         file.string());
  }
}

void RunFolder::write_cost(const RunCost& cost) const {
  write_json_file(path_ / "spent.json", {{"computed", cost.computed_tokens},
                                         {"seconds", cost.seconds},
                                         {"guide_computed", cost.guide_tokens},
                                         {"guide_seconds", cost.guide_seconds}});
}

void RunFolder::write_summary(const Summary& summary) const {
  write_json_file(path_ / "summary.json", summary_to_json(summary));
}

bool RunFolder::has_rollouts() const {
  return fs::exists(rollouts_path()) && fs::file_size(rollouts_path()) > 0;
}

void RunFolder::reopen() const {
  for (const char* name : {"summary.json", page_name}) fs::remove(path_ / name);
}

}  // namespace rollmark
