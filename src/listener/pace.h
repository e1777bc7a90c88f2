#pragma once

#include <chrono>
#include <span>
#include <stop_token>

namespace rollmark::server {

/// Reads one request from a socket and writes its reply, and gives up on a client that is too slow.
/// A limit on each wait would not do: a client could send a byte just before each one ends.
class Pace {
 public:
  Pace(int socket, std::stop_token draining) : socket_(socket), draining_(std::move(draining)) {}

  /// Each gives the number of bytes that it moved, or -1.
  std::ptrdiff_t read(std::span<char> bytes);
  std::ptrdiff_t write(std::span<const char> bytes);

  /// The connection is of no further use.
  bool has_failed() const { return has_failed_; }

 private:
  using Seconds = std::chrono::duration<double>;
  static constexpr Seconds most_patience{30};

  bool wait_for(short event);
  std::ptrdiff_t credit(std::ptrdiff_t moved);

  int socket_;
  std::stop_token draining_;
  /// Waiting uses it up, and bytes earn it back.
  Seconds patience_ = most_patience;
  bool has_failed_ = false;
};

}  // namespace rollmark::server
