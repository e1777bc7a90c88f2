#include "hub/dataset_layout.h"

#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/fail.h"
#include "base/strings.h"

namespace rollmark {
namespace {

using Paths = std::vector<std::string>;
using Splits = std::map<std::string, Paths>;

constexpr std::array data_endings{".parquet", ".jsonl", ".jsonl.gz", ".json",
                                  ".json.gz", ".csv",   ".csv.gz",   ".tsv"};

bool may_hold_rows(const std::string& path) {
  const std::string name = lowered(path.substr(path.rfind('/') + 1));
  // This also keeps a path from leading out of the cache.
  const bool is_hidden = ("/" + path).find("/.") != std::string::npos || path.starts_with('/');
  const bool describes = name.starts_with("dataset_info") || name == "dataset_dict.json" ||
                         name == "config.json" || name == "state.json";
  return !is_hidden && !describes &&
         std::ranges::any_of(data_endings, [&](const char* end) { return name.ends_with(end); });
}

/// A repository may hold the same rows in several formats.
Paths in_commonest_format(const Paths& paths) {
  Paths best;
  for (const char* ending : data_endings) {
    Paths some = paths;
    std::erase_if(some, [ending](const auto& path) { return !lowered(path).ends_with(ending); });
    if (some.size() > best.size()) best = std::move(some);
  }
  return best;
}

/// Empty if the path names no split.
std::string split_named_in(std::string path) {
  const std::string name = path.substr(path.rfind('/') + 1);
  if (fnmatch("*-[0-9][0-9][0-9][0-9][0-9]-of-[0-9]*", name.c_str(), 0) == 0 &&
      path == "data/" + name)
    return name.substr(0, name.rfind("-of-") - 6);
  static const std::map<std::string_view, const char*> usual{
      {"train", "train"},      {"training", "train"}, {"validation", "validation"},
      {"valid", "validation"}, {"dev", "validation"}, {"val", "validation"},
      {"test", "test"},        {"testing", "test"},   {"eval", "test"},
      {"evaluation", "test"}};
  path = lowered(path);
  std::ranges::replace_if(path, [](char letter) { return letter < 'a' || letter > 'z'; }, ' ');
  for (const std::string_view word : split(path, ' ')) {
    if (usual.contains(word)) return usual.at(word);
  }
  return "";
}

Splits splits_by_name(const Paths& paths, const std::string& folder) {
  Splits splits;
  for (const std::string& path : in_commonest_format(paths))
    splits[split_named_in(path.substr(folder.size()))].push_back(path);
  if (splits.size() == 1 && splits.contains("")) return {{"train", splits[""]}};
  splits.erase("");
  return splits;
}

Paths matching(const Paths& paths, const std::string& pattern) {
  const int flags = pattern.find("**") == std::string::npos ? FNM_PATHNAME : 0;
  const std::string plain = replaced(replaced(pattern, "**/", "*"), "./", "");
  Paths found;
  std::ranges::copy_if(paths, std::back_inserter(found), [&](const std::string& path) {
    return fnmatch(plain.c_str(), path.c_str(), flags) == 0;
  });
  return found;
}

/// `data_files` is a pattern, a list of patterns, or a list of splits with their patterns.
Splits splits_of(const Json& config, const Paths& paths) {
  std::string folder(trimmed(config.value("data_dir", ""), "/"));
  if (!folder.empty()) folder += '/';
  if (!config.contains("data_files")) return splits_by_name(matching(paths, folder + "**"), folder);
  Splits splits;
  for (const Json& entry : config["data_files"]) {
    Paths& files = splits[entry.is_object() ? entry.at("split").get<std::string>() : "train"];
    for (const Json& pattern : entry.is_object() ? entry.at("path") : entry)
      std::ranges::copy(matching(paths, folder + pattern.get<std::string>()),
                        std::back_inserter(files));
  }
  return splits;
}

/// With no card, each folder that is no split may be named as a config.
std::map<std::string, Json> configs_of(const Json& info, const Paths& paths) {
  std::map<std::string, Json> configs;
  for (const Json& config : info.value("/cardData/configs"_json_pointer, Json())) {
    if (config.is_object()) configs[config.value("config_name", "default")] = config;
  }
  if (!configs.empty()) return configs;
  for (const std::string& path : paths) {
    const std::string folder = path.substr(0, path.find('/'));
    if (folder != path && split_named_in(folder).empty()) configs[folder] = {{"data_dir", folder}};
  }
  configs.try_emplace("default", Json::object());
  return configs;
}

/// The one that is `wanted`, or else the only one, or else the `usual` one.
std::string chosen_name(const auto& choices, const std::string& wanted, const std::string& usual,
                        const char* noun) {
  if (wanted.empty() && choices.size() == 1) return choices.begin()->first;
  if (choices.contains(wanted.empty() ? usual : wanted)) return wanted.empty() ? usual : wanted;
  fail(ErrorCode::input, "{}. Its {}s are: {}. Write hf:OWNER/NAME:CONFIG:SPLIT.",
       wanted.empty() ? fmt::format("name a {}", noun)
                      : fmt::format("it has no {} \"{}\"", noun, excerpt(wanted)),
       noun,
       printable(excerpt(fmt::format("{}", fmt::join(std::views::keys(choices), ", ")), 2000)));
}

}  // namespace

DatasetPart choose_dataset_part(const Json& info, std::vector<std::string> wanted) {
  Paths paths;
  for (const Json& file : info.at("siblings")) paths.push_back(file.at("rfilename"));
  std::erase_if(paths, std::not_fn(may_hold_rows));
  std::ranges::sort(paths);
  if (paths.empty()) {
    fail(ErrorCode::input,
         "it has no Parquet, JSON or CSV file. Try the hub's own conversion, with "
         "@refs/convert/parquet after its name.");
  }
  const std::map<std::string, Json> configs = configs_of(info, paths);
  if (wanted.size() == 1 && !configs.contains(wanted[0])) wanted.insert(wanted.begin(), "");
  wanted.resize(2);
  std::string usual = "default";
  for (const auto& [name, config] : configs) {
    if (config.value("default", Json()) == true) usual = name;
  }
  const std::string config = chosen_name(configs, wanted[0], usual, "config");
  const Splits splits = splits_of(configs.at(config), paths);
  const std::string split = chosen_name(splits, wanted[1], "train", "split");
  if (splits.at(split).empty())
    fail(ErrorCode::input, "the split {} has no Parquet, JSON or CSV file. Name another.", split);
  return {config, split, splits.at(split)};
}

}  // namespace rollmark
