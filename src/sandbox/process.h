#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

namespace rollmark {

struct Command {
  /// The first is the program's path.
  std::vector<std::string> words;
  /// All of it, each as NAME=VALUE.
  std::vector<std::string> environment{};
  /// What it reads from descriptor 0, and from descriptor 3.
  std::string input{};
  std::string second_input{};
  /// The working folder. Empty: ours.
  std::string folder{};
  std::size_t most_output = 1 << 20;
  /// Descriptor 4 goes to the output too.
  bool has_third_output = false;
  /// Gets the output so far, every 20 ms or sooner, and at the end. False kills the process.
  std::function<bool(const std::string&)> may_go_on{};
};

struct Outcome {
  /// Standard output and standard error together.
  std::string output;
  /// As a shell gives it: 128 and the signal's number for a process that was killed.
  int status = 0;
  /// It wrote more than it may, and was killed.
  bool has_overflowed = false;
  /// `may_go_on` said no.
  bool was_halted = false;
};

/// Runs a program in a session of its own, with no other descriptor open. When it ends, and at a
/// stop, its whole process group is killed. Throws if it cannot start, or is stopped.
Outcome run_process(const Command& command, const std::stop_token& stop);

/// The path of a program on the PATH, or of a name with a slash. Empty if there is none.
std::string find_program(const std::string& name);

}  // namespace rollmark
