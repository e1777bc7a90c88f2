#include "cli/interrupt.h"

#include <csignal>
#include <cstdlib>
#include <thread>

namespace rollmark::cli {

std::stop_token watch_for_interrupt() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  std::stop_source source;
  std::thread([signals, source]() mutable {
    int signal = 0;
    sigwait(&signals, &signal);
    source.request_stop();
    const timespec grace{.tv_sec = 2, .tv_nsec = 0};
    sigtimedwait(&signals, nullptr, &grace);
    std::_Exit(interrupted_status);
  }).detach();
  return source.get_token();
}

}  // namespace rollmark::cli
