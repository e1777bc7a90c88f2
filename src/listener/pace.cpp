#include "listener/pace.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

namespace rollmark::server {
namespace {

constexpr double least_bytes_per_second = 16 << 10;
constexpr std::chrono::duration<double> patience_to_read_when_draining{2};
constexpr int poll_milliseconds = 200;

bool must_wait(std::ptrdiff_t moved) { return moved < 0 && (errno == EAGAIN || errno == EINTR); }

}  // namespace

std::ptrdiff_t Pace::read(std::span<char> bytes) {
  while (!has_failed_) {
    const std::ptrdiff_t moved = recv(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (!must_wait(moved)) return credit(moved);
    if (draining_.stop_requested()) patience_ = std::min(patience_, patience_to_read_when_draining);
    has_failed_ = !wait_for(POLLIN);
  }
  return -1;
}

std::ptrdiff_t Pace::write(std::span<const char> bytes) {
  // After a failure, an error can still be sent if that takes no waiting.
  while (true) {
    const std::ptrdiff_t moved =
        send(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (!must_wait(moved)) return credit(moved);
    has_failed_ = has_failed_ || !wait_for(POLLOUT);
    if (has_failed_) return -1;
  }
}

bool Pace::wait_for(short event) {
  if (patience_.count() <= 0) return false;
  const auto start = std::chrono::steady_clock::now();
  pollfd wanted{.fd = socket_, .events = event, .revents = 0};
  poll(&wanted, 1, poll_milliseconds);
  patience_ -= std::chrono::steady_clock::now() - start;
  return true;
}

std::ptrdiff_t Pace::credit(std::ptrdiff_t moved) {
  if (moved > 0 && !draining_.stop_requested()) {
    const Seconds earned{static_cast<double>(moved) / least_bytes_per_second};
    patience_ = std::min(patience_ + earned, most_patience);
  }
  return moved;
}

}  // namespace rollmark::server
