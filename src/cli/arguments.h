#pragma once

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "cli/command_line.h"
#include "options/options.h"

namespace rollmark::cli {

/// A command's options: those typed, over those of a config file, over the defaults.
class Arguments {
 public:
  /// Gives the command the table's options that apply to it.
  explicit Arguments(CLI::App& command);

  RunConfig config(const Completion& complete) const;

 private:
  void add(const Option& option);
  RunConfig from_file() const;
  /// The words that belong to no option.
  std::vector<std::string> data_paths() const;
  [[noreturn]] void refuse_option(const std::string& word) const;

  CLI::App& command_;
  std::string config_file_;
  Json typed_ = Json::object();
};

}  // namespace rollmark::cli
