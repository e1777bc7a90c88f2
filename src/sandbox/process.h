#pragma once

#include <sys/types.h>

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "sandbox/descriptor.h"

namespace rollmark {

struct Command {
  /// The first is the program's path.
  std::vector<std::string> words;
  /// All of it, each as NAME=VALUE.
  std::vector<std::string> environment{};
  /// Ours, which become its 0, 1, 2 and so on. It has no others.
  std::vector<int> descriptors{};
};

/// A program in a session of its own. Its process group is killed when this object ends.
class Process {
 public:
  /// Throws if it cannot start.
  explicit Process(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Its exit status, or 128 and a signal's number. Nothing while it runs.
  std::optional<int> status() const;

 private:
  pid_t id_;
};

/// What comes through a pipe up to its end, or its first MiB. Throws if it is stopped.
std::string read_to_end(Descriptor pipe, const std::stop_token& stop);

/// Waits until a read would not block. Throws if it is stopped.
void await_input(const Descriptor& from, const std::stop_token& stop);

/// The path of a program on the PATH, or of a name with a slash. Empty if there is none.
std::string find_program(const std::string& name);

}  // namespace rollmark
