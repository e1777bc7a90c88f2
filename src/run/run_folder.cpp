#include "run/run_folder.h"

#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "core/format_version.h"
#include "core/spec.h"
#include "core/strings.h"
#include "report/page.h"
#include "run/options.h"
#include "run/summary_json.h"
#include "tool/toolbox.h"

namespace rollmark {
namespace {

namespace fs = std::filesystem;

File lock_folder(const fs::path& path) {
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

/// Where run.json does not say, the guide's kind mostly does.
bool guide_is_probability(const Json& stored) {
  Spec guide(stored.at("config").value("guide", ""));
  const bool by_kind = guide.kind == "prm" || guide.kind == "judge" || guide.kind == "confidence";
  return stored.value("guide_is_probability", by_kind || guide.take("calibration"));
}

Manifest manifest_from_json(const Json& stored) {
  refuse_newer_format(stored, run_format_version);
  std::optional<std::size_t> processors;
  if (stored.contains("processors")) processors = stored["processors"].get<std::size_t>();
  return {.config = config_from_json(stored.at("config")),
          .fingerprints = stored.at("fingerprints"),
          .model_folder = stored.at("model_folder"),
          .started = stored.at("started"),
          .tools = stored.contains("tools") ? dump_json(stored["tools"]) : "",
          .command = stored.value("command", "run"),
          .guide_is_probability = guide_is_probability(stored),
          .processors = processors,
          .tokenizer_folder = stored.value("tokenizer_folder", "")};
}

/// The option's value, without what may change between attempts.
Json shaping_value(const Option& option, const RunConfig& config) {
  Json specs = Json::array();
  if (option.key == "tool") {
    for (const std::string& text : config.tools.specs) specs.push_back(shaping_part_of_tool(text));
    return specs;
  }
  const auto without_connection = [](const std::string& text) {
    return Spec(text).without(
        {"device", "server", "key_env", "concurrency", "timeout", "retries", "patience"});
  };
  if (option.key == "guide") return without_connection(config.search.guide);
  if (option.key != "reward") return option.get(config);
  for (const std::string& text : config.rewards) specs.push_back(without_connection(text));
  return specs;
}

std::vector<std::string> changes(const Manifest& earlier, const Manifest& now,
                                 Option::OnResume kind) {
  std::vector<std::string> found;
  for (const Option& option : run_options()) {
    if (option.on_resume != kind) continue;
    const Json before = shaping_value(option, earlier.config);
    const Json after = shaping_value(option, now.config);
    if (kind == Option::OnResume::fixed && dump_json(before) != dump_json(after)) {
      found.push_back(fmt::format("{} was {} and is now {}", option.flag(),
                                  excerpt(dump_json(before), 300), excerpt(dump_json(after), 300)));
    }
    if (kind == Option::OnResume::by_content) {
      const auto print = earlier.fingerprints.find(option.key);
      if (print != earlier.fingerprints.end() && print->second == now.fingerprints.at(option.key))
        continue;
      found.push_back(fmt::format("the {} ({}) has other content", replaced(option.key, "_", " "),
                                  option.flag()));
      if (option.key == "model") found.back() += " than it had in " + earlier.model_folder;
    }
  }
  if (kind == Option::OnResume::by_content && earlier.tools != now.tools)
    found.emplace_back("a tool has another schema than the one in run.json");
  const auto print = earlier.fingerprints.find("reward");
  const bool has_same_rewards =
      print != earlier.fingerprints.end() && print->second == now.fingerprints.at("reward");
  if (kind == Option::OnResume::by_content && found.empty() && !has_same_rewards) {
    found.emplace_back(
        "a model or file of the --guide or of a --reward has other content, or another --dtype");
  }
  return found;
}

}  // namespace

RunKind Manifest::kind() const {
  if (command == "label") return RunKind::labels;
  return tools.empty() ? kind_of(config) : RunKind::tools;
}

std::string differences(const Manifest& earlier, const Manifest& now) {
  if (earlier.command != now.command) return fmt::format("rollmark {} made it", earlier.command);
  // Options first: another --limit also gives other data, but it is the cause to name.
  std::vector<std::string> found = changes(earlier, now, Option::OnResume::fixed);
  if (earlier.processors && now.processors && earlier.processors != now.processors) {
    found.push_back(fmt::format("the logits processors were {} and are now {}", *earlier.processors,
                                *now.processors));
  }
  if (found.empty()) found = changes(earlier, now, Option::OnResume::by_content);
  return joined(found, "; ");
}

Manifest read_manifest(const fs::path& folder) {
  const fs::path file = folder / "run.json";
  if (!fs::is_regular_file(file)) {
    fail(ErrorCode::input, "{}: it has no run.json. Give the --out folder of a run.",
         folder.string());
  }
  const Json stored = read_json_object(file);
  try {
    return at_place(file.string(), [&] { return manifest_from_json(stored); });
  } catch (const Json::exception& error) {
    fail(ErrorCode::input, "{}: it is damaged ({})", file.string(), error.what());
  }
}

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
  Json stored = {
      {"format_version", run_format_version},  {"rollmark_version", version()},
      {"command", manifest.command},           {"started", manifest.started},
      {"model_folder", manifest.model_folder}, {"config", config_to_json(manifest.config)},
      {"fingerprints", manifest.fingerprints}};
  if (!manifest.tools.empty()) stored["tools"] = Json::parse(manifest.tools);
  if (!manifest.tokenizer_folder.empty()) stored["tokenizer_folder"] = manifest.tokenizer_folder;
  if (manifest.processors) stored["processors"] = *manifest.processors;
  if (manifest.kind() == RunKind::text) stored["token_exact"] = false;
  if (manifest.kind() == RunKind::guided)
    stored["guide_is_probability"] = manifest.guide_is_probability;
  write_json_file(path_ / "run.json", stored);
}

void RunFolder::check_same_run(const Manifest& earlier, const Manifest& now) const {
  if (earlier.command != now.command) {
    fail(ErrorCode::usage, "{}: rollmark {} made it. Give another folder with --out.",
         path_.string(), earlier.command);
  }
  const std::string found = differences(earlier, now);
  if (found.empty()) return;
  fail(ErrorCode::usage,
       "{}: it holds another run: {}. Undo that to resume it, or give another folder with --out.",
       path_.string(), found);
}

void Spent::add(const Spent& more) {
  computed_tokens += more.computed_tokens;
  seconds += more.seconds;
  guide_tokens += more.guide_tokens;
  guide_seconds += more.guide_seconds;
}

Spent read_spent(const fs::path& folder) {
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

void RunFolder::write_spent(const Spent& spent) const {
  write_json_file(path_ / "spent.json", {{"computed", spent.computed_tokens},
                                         {"seconds", spent.seconds},
                                         {"guide_computed", spent.guide_tokens},
                                         {"guide_seconds", spent.guide_seconds}});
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
