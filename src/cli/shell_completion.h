#pragma once

#include <CLI/CLI.hpp>

namespace rollmark::cli {

/// Completes the program's commands, their options and those options' choices, and else file names.
/// Throws unless the shell is bash, zsh or fish.
std::string completion_script(const CLI::App& program, const std::string& shell);

}  // namespace rollmark::cli
