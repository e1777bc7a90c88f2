// The words in which table.cpp declares an option.
#pragma once

#include "options/option_values.h"
#include "options/options.h"
#include "remote/chat_fields.h"

namespace rollmark {

/// Collects options under one heading after another. Each function below `add` describes the option
/// that was added last.
class OptionTable {
 public:
  using Commands = std::vector<std::string_view>;

  /// The options that follow are for these commands.
  void heading(std::string group, Commands commands) {
    group_ = std::move(group);
    commands_ = std::move(commands);
  }

  /// `field` gives the option's place in a config, which also has its type and its default. The
  /// placeholder is empty for a flag, and ends in `...` for an option that may be repeated.
  template <typename Field>
  OptionTable& add(const char* key, const std::string& placeholder, const char* help, Field field) {
    const auto set = [field, key](RunConfig& config, const Json& value) {
      option_values::read(value, field(config));
      config.given_options.insert(key);
    };
    const auto get = [field, key](const RunConfig& config) {
      return is_unsent(config, key) ? Json() : option_values::write(field(config));
    };
    return add_option(key, placeholder, help, set, get);
  }

  /// In place of the heading's commands.
  OptionTable& only_for(Commands commands);
  /// It does not shape the result, so a resumed run may change it.
  OptionTable& free();
  /// It names files, and a resumed run compares their content.
  OptionTable& by_content();
  /// Its values are specs, of which a resumed run compares this part.
  OptionTable& shaped_by(std::string (*part_of)(const std::string& spec));
  /// Only this strategy reads it. A resumed run compares the value in effect.
  OptionTable& read_by(Strategy strategy, std::function<Json(const RunConfig&)> in_effect = {});
  OptionTable& per_call();
  OptionTable& range(double least, double most = HUGE_VAL);
  OptionTable& check(void (*test)(const RunConfig&));

  std::vector<Option> options;

 private:
  OptionTable& add_option(const char* key, const std::string& placeholder, const char* help,
                          decltype(Option::set) set, const decltype(Option::get)& get);

  std::string group_;
  Commands commands_;
};

}  // namespace rollmark
