// The one table of options behind the command line, config files, Python and run.json.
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
  /// The commands that take it.
  std::vector<std::string_view> commands;
  OnResume on_resume = OnResume::fixed;
  /// It needs no other models or tools, so each call of a Session may set it.
  bool is_per_call = false;
  /// Takes a typed value, or the text of one. Throws, naming the option, if it is neither.
  std::function<void(RunConfig&, const Json&)> set;
  std::function<Json(const RunConfig&)> get;
  /// What a resumed run compares: the value, without any parts that do not shape the result.
  std::function<Json(const RunConfig&)> shaping_value;
  /// Set if only this strategy reads it.
  std::optional<Strategy> strategy{};
  /// Throws, naming the option, if its value is wrong. May be empty.
  std::function<void(const RunConfig&)> check{};

  /// As on the command line: `--top-k`.
  std::string flag() const;
  bool applies_to(std::string_view command) const;
};

const std::vector<Option>& run_options();

/// Throws, naming the option, if one is out of range or does not suit the others.
void validate(const RunConfig& config);

/// The option whose key is most like a misspelt one.
const Option& nearest_option(std::string_view key);

/// The value of each option that describes a folder of this command, by key.
Json config_to_json(const RunConfig& config, std::string_view command = "run");

/// Absent keys keep their values. An unknown key is an error that suggests the nearest one.
RunConfig config_from_json(const Json& values, RunConfig config = {});

/// The keys and values of a TOML file, once they have been checked.
Json read_config_values(const std::filesystem::path& file);

/// As given, with a newline for each `\n`, or else a blank line.
std::string step_separator_of(const RunConfig& config);

/// That of the command `run`, or else of `label`.
RowLayout layout_of(const RunConfig& config, bool labels = false);

}  // namespace rollmark
