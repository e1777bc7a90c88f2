#include "io/data_files.h"

#include <glob.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <memory>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/json.h"
#include "io/whole_run.h"
#include "rollout/format_version.h"

namespace rollmark {
namespace {

namespace fs = std::filesystem;

void sort_naturally(std::vector<std::string>& names) {
  std::ranges::sort(names, [](const std::string& first, const std::string& second) {
    return strverscmp(first.c_str(), second.c_str()) < 0;
  });
}

std::vector<std::string> matches_of(const std::string& path) {
  std::error_code ignored;
  if (fs::exists(path, ignored) || path.find_first_of("*?[{") == std::string::npos) return {path};
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  if (glob(path.c_str(), GLOB_BRACE | GLOB_TILDE | GLOB_NOSORT, nullptr, &found) != 0) {
    fail(ErrorCode::input, "{}: no file matches it. Check the pattern.", path);
  }
  std::vector<std::string> names(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  sort_naturally(names);
  return names;
}

std::string file_of(const std::string& path) {
  std::error_code ignored;
  if (path == "-" || !fs::is_directory(path, ignored)) return path;
  const fs::path folder = path;
  const fs::path run_json = folder / "run.json";
  const Json manifest = fs::exists(run_json) ? read_json_object(run_json) : Json::object();
  at_place(run_json.string(), [&] { refuse_newer_format(manifest, run_format_version); });
  if (!fs::exists(folder / "rollouts.jsonl")) {
    fail(ErrorCode::input,
         "{}: it is a folder, and not a run's. Give a file, or a glob such as '{}'.", path,
         (folder / "*.jsonl").string());
  }
  if (fs::exists(run_json) && !fs::exists(folder / "summary.json")) {
    fail(ErrorCode::input,
         "{}: the run is not finished. Resume it, or give {} to read what it has.", path,
         (folder / "rollouts.jsonl").string());
  }
  if (fs::exists(run_json)) require_whole_run(folder);
  const bool has_labels =
      fs::exists(folder / "labels.jsonl") && manifest.value("command", Json()) == "label";
  return folder / (has_labels ? "labels.jsonl" : "rollouts.jsonl");
}

/// The name with each run of digits replaced by one mark.
std::string without_numbers(std::string name) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  std::ranges::replace_if(name, is_digit, '0');
  const auto rest =
      std::ranges::unique(name, [](char one, char other) { return one == '0' && other == '0'; });
  name.erase(rest.begin(), rest.end());
  return name;
}

}  // namespace

std::vector<std::string> find_data_files(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    for (const std::string& match : matches_of(path)) files.push_back(file_of(match));
  }
  // A shell that expands the glob puts rank10 before rank2.
  const bool differ_in_numbers = std::ranges::all_of(files, [&](const std::string& file) {
    return without_numbers(file) == without_numbers(files[0]);
  });
  if (differ_in_numbers) sort_naturally(files);
  return files;
}

fs::path run_json_of(const DataOptions& data) {
  return data.rows || data.paths.empty() ? fs::path() : fs::path(data.paths[0]) / "run.json";
}

}  // namespace rollmark
