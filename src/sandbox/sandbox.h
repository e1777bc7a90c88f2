#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/process.h"

namespace rollmark {

struct Sandbox {
  /// The path of bubblewrap.
  std::string bwrap;
  /// What may be read, beside the system's libraries. Paths that do not exist are left out.
  std::vector<std::string> visible;
  /// The size of /tmp, which is the working folder and the only one that can be written.
  std::uint64_t scratch_bytes;
  /// Files, folders and links, in /tmp and /dev/shm together. A command that has more is halted.
  std::uint64_t most_files;

  /// The command as one process with one thread, with no network and no view of other processes.
  /// It must write `started` before it does anything else.
  Command around(Command command, std::string_view started) const;
};

/// bubblewrap on the PATH, or else the one that was installed for the build. Empty if neither is.
std::string find_bwrap();

}  // namespace rollmark
