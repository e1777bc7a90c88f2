// The one list of options behind the command line, config files and run.json.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/json.h"
#include "rollmark/config.h"
#include "rollout/rollout_group.h"

namespace rollmark {

struct Option {
  enum class Arity { flag, one, many };
  /// What a change to it means for a folder that is being resumed.
  enum class OnResume {
    fixed,       ///< It shapes the result.
    free,        ///< It does not.
    by_content,  ///< It names a file, whose fingerprint is compared instead.
  };

  std::string group;
  /// With `_`, as in a config file.
  std::string key;
  std::string placeholder;
  std::string help;
  Arity arity;
  OnResume on_resume;
  /// Takes a typed value, or the text of one. Throws, naming the option, if it is neither.
  std::function<void(RunConfig&, const Json&)> set;
  std::function<Json(const RunConfig&)> get;

  /// As on the command line: `--top-k`.
  std::string flag() const;
  bool applies_to(std::string_view command) const;
};

const std::vector<Option>& run_options();

/// The option whose key is most like a misspelt one.
const Option& nearest_option(std::string_view key);

/// The value of each option of a run, by key.
Json config_to_json(const RunConfig& config);

/// Absent keys keep their values. An unknown key is an error that suggests the nearest one.
RunConfig config_from_json(const Json& values, RunConfig config = {});

/// The keys and values of a TOML file, once they have been checked.
Json read_config_values(const std::filesystem::path& file);

/// As given, with a newline for each `\n`, or else a blank line.
std::string step_separator_of(const RunConfig& config);

/// Of the command `run`.
RunKind kind_of(const RunConfig& config);

}  // namespace rollmark
