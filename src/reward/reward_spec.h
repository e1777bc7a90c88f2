#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace rollmark {

/// A reward as users write it: `KIND[:MODEL][,key=value...]`.
struct RewardSpec {
  /// Throws if the text is malformed.
  explicit RewardSpec(std::string_view text);

  /// Removes a setting and returns it, so that what is left at the end is unknown.
  std::optional<std::string> take(const std::string& key);
  /// The same for a setting that is true or false.
  bool take_switch(const std::string& key, bool fallback);

  std::string kind;
  std::string model;
  std::string name;
  double weight = 1;
  std::map<std::string, std::string> settings;
};

}  // namespace rollmark
