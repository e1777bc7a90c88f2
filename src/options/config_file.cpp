#include <toml++/toml.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "base/fail.h"
#include "base/file.h"
#include "options/options.h"

namespace rollmark {

Json read_config_values(const std::filesystem::path& file) {
  std::ostringstream json;
  try {
    json << toml::json_formatter(toml::parse(read_file(file)));
  } catch (const toml::parse_error& error) {
    fail(ErrorCode::usage, "{}, line {}: not valid TOML ({}). Write each option as key = value.",
         file.string(), error.source().begin.line, error.description());
  }
  return at_place(file.string(), [&] {
    Json values = parse_json(json.str());
    config_from_json(values);
    return values;
  });
}

RunConfig read_config(const std::filesystem::path& file) {
  return config_from_json(read_config_values(file));
}

}  // namespace rollmark
