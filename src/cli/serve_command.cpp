#include "cli/serve_command.h"

#include <fmt/format.h>
#include <malloc.h>

#include <csignal>

#include "base/machine.h"
#include "cli/interrupt.h"
#include "server/server.h"

namespace rollmark::cli {

int serve_command(const RunConfig& config, const std::stop_token& stop) {
  std::signal(SIGPIPE, SIG_IGN);
  // By default there are eight heaps for each core, and each creeps up to its own peak.
  mallopt(M_ARENA_MAX, cores_allowed());
  // Merging the small blocks of thousands of threads costs more than their quick reuse saves.
  mallopt(M_MXFAST, 0);
  const auto note = [](const std::string& line) { std::fprintf(stderr, "%s\n", line.c_str()); };
  const auto announce = [](const std::string& address) {
    allow_time_to_drain();
    fmt::print("Listening on {}\n", address);
    std::fflush(stdout);
  };
  server::serve(config, note, announce, stop);
  return 0;
}

}  // namespace rollmark::cli
