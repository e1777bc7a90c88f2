#include "report/short_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/strings.h"

namespace rollmark {
namespace {

using PathParts = std::vector<std::string>;

constexpr std::string_view before_a_path = " \t\n\"'`([<=,:";
constexpr std::string_view after_a_path = " \t\n\"'`)]>,:";

PathParts parts_of_path(std::string_view path) {
  PathParts parts;
  for (const std::string_view part : split(path, '/')) {
    if (!part.empty() && part != ".") parts.emplace_back(part);
  }
  return parts;
}

std::string last_parts(const PathParts& parts, std::size_t count) {
  const auto kept = static_cast<std::ptrdiff_t>(std::min(count, parts.size()));
  return joined(PathParts(parts.end() - kept, parts.end()), "/");
}

std::string distinct_name(const PathParts& own, const std::vector<PathParts>& all) {
  std::size_t count = 1;
  for (const PathParts& other : all) {
    while (other != own && last_parts(other, count) == last_parts(own, count)) ++count;
  }
  return last_parts(own, count);
}

bool is_local_folder(std::string_view path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

/// Of the path that `text` starts with. Only the file system can tell that a space is part of it.
std::size_t path_size(std::string_view text) {
  std::size_t end = text.find_first_of(after_a_path);
  while (end != text.npos) {
    const std::size_t slash = text.find('/', end);
    if (slash == text.npos || !is_local_folder(text.substr(0, slash))) return end;
    end = text.find_first_of(after_a_path, slash);
  }
  return text.size();
}

/// Tells a file from a fraction, and from a server's route.
bool is_file_path(std::string_view path) {
  const std::size_t second_slash = path.find('/', 1);
  if (second_slash == path.npos || second_slash == 1) return false;
  return is_local_folder(path.substr(0, second_slash)) ||
         std::filesystem::path(path).has_extension();
}

}  // namespace

std::string last_name(std::string_view path) {
  const PathParts parts = parts_of_path(path);
  if (parts.size() >= 3 && parts[parts.size() - 2] == "snapshots") {
    std::string_view repository = parts[parts.size() - 3];
    if (consume(repository, "models--")) return replaced(repository, "--", "/");
  }
  return parts.empty() ? std::string(trimmed(path, "/")) : parts.back();
}

std::string model_name(std::string_view model) {
  const bool is_path = model.find_first_of("/.~") == 0 || std::ranges::count(model, '/') > 1;
  return is_path ? last_name(model) : std::string(model);
}

std::vector<std::string> distinct_names(const std::vector<std::string>& paths) {
  std::vector<PathParts> all;
  std::ranges::transform(paths, std::back_inserter(all), parts_of_path);
  std::vector<std::string> names;
  for (auto own = all.begin(); own != all.end(); ++own) {
    const std::string name = distinct_name(*own, all);
    const auto earlier = std::count(all.begin(), own, *own);
    names.push_back(earlier == 0 ? name : fmt::format("{} ({})", name, earlier + 1));
  }
  return names;
}

std::string without_folders(std::string_view message) {
  std::string result;
  for (std::size_t slash = message.find('/'); slash != message.npos; slash = message.find('/')) {
    result += message.substr(0, slash);
    message.remove_prefix(slash);
    const bool may_start = result.empty() || before_a_path.find(result.back()) != message.npos;
    const std::string_view path = message.substr(0, may_start ? path_size(message) : 1);
    result += is_file_path(path) ? last_name(path) : std::string(path);
    message.remove_prefix(path.size());
  }
  return result += message;
}

}  // namespace rollmark
