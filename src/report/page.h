#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "base/json.h"

namespace rollmark {

inline constexpr const char* page_name = "report.html";

/// Whether `--out` names the page itself, and not its folder.
bool names_a_page(const std::filesystem::path& out);

void create_folder_of(const std::filesystem::path& page);

/// JSON that cannot end the script element that holds it.
std::string page_json(const Json& value);

/// Writes the one file that shows `data`, and creates its folder. page/main.js reads the data.
void write_page(const std::filesystem::path& file, const Json& data);

/// For a page that comes after the real work is safe: a failure is only a warning for `note`.
void write_or_warn(const std::function<void()>& write,
                   const std::function<void(const std::string&)>& note);

}  // namespace rollmark
