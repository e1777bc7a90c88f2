#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandbox/process.h"

namespace rollmark {

/// A command of the user's, with their rights and environment variables. Its processes are killed
/// when this object ends, and also when this program is.
class ShellCommand {
 public:
  /// At least so much of the end of its output is kept.
  static constexpr std::size_t kept_bytes = 1 << 20;

  /// `variables` are each NAME=VALUE, and replace ours. With no `output`, that is kept here.
  ShellCommand(const std::string& line, const std::vector<std::string>& variables,
               const Descriptor& input, const Descriptor* output = nullptr);
  ShellCommand(const ShellCommand&) = delete;
  ShellCommand& operator=(const ShellCommand&) = delete;
  ~ShellCommand();

  /// Reads what it has written, so that it does not block. Only the end is kept.
  void read_output();
  /// Reads its output while it waits.
  bool has_ended(double within_seconds);

  /// Once it has ended: its exit status, or 128 and a signal's number.
  int status() const { return status_.value(); }
  const std::string& last_output() const { return output_.text; }
  std::string last_errors() const;

 private:
  struct Stream {
    Descriptor pipe;
    std::string text;
  };

  Stream output_;
  Stream errors_;
  Descriptor lifeline_;
  std::string mark_;
  std::optional<Process> process_;
  std::optional<int> status_;
};

}  // namespace rollmark
