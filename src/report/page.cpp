#include "report/page.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/file.h"
#include "base/strings.h"

namespace rollmark {
namespace {

constexpr std::string_view data_mark = "\"the data goes here\"";

/// With its style and its script, as page/embed.cmake put them in.
const std::string_view empty_page =
#include "page.inc"
    ;

}  // namespace

bool names_a_page(const std::filesystem::path& out) {
  const std::string ending = lowered(out.extension().string());
  return ending == ".html" || ending == ".htm";
}

std::string page_json(const Json& value) { return replaced(dump_json(value), "<", "\\u003c"); }

void create_folder_of(const std::filesystem::path& page) {
  refuse_dash(page.parent_path(), "a folder, or a file that ends in .html");
  std::error_code error;
  create_directories(absolute(page).parent_path(), error);
  if (!error && is_directory(page))
    fail(ErrorCode::usage, "{}: it is a folder. Give another --out.", page.string());
  if (!error) return;
  fail(ErrorCode::input,
       "{}: cannot create its folder: {}. Give --out a folder, or a file that ends in .html.",
       page.string(), error.message());
}

void write_page(const std::filesystem::path& file, const Json& data) {
  create_folder_of(file);
  const std::size_t place = empty_page.find(data_mark);
  replace_file(file, [&](File& page) {
    page.append(empty_page.substr(0, place));
    page.append(page_json(data));
    page.append(empty_page.substr(place + data_mark.size()));
  });
}

void write_or_warn(const std::function<void()>& write,
                   const std::function<void(const std::string&)>& note) {
  try {
    write();
  } catch (const std::exception& error) {
    if (is_cancellation(error)) throw;
    note(fmt::format("Warning: the report was not written: {}", error.what()));
  }
}

}  // namespace rollmark
