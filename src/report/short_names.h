// A page gets sent to other people, so it names files without the author's folders.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rollmark {

/// The last part of a path. For a snapshot in the hub's cache, the model's name on the hub.
std::string last_name(std::string_view path);

/// The same for a model's folder. A name on the hub stays whole.
std::string model_name(std::string_view model);

/// For each path, as few of its last parts as tell it from the others. A repeated one is numbered.
std::vector<std::string> distinct_names(const std::vector<std::string>& paths);

/// A message in which each absolute path is cut down to its last part.
std::string without_folders(std::string_view message);

}  // namespace rollmark
