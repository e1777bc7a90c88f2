// The HTTP library's server, with connections that keep a Pace.
#pragma once

#define CPPHTTPLIB_LISTEN_BACKLOG 4096
// How often an idle connection looks whether the server is closing.
#define CPPHTTPLIB_KEEPALIVE_TIMEOUT_CHECK_INTERVAL_USECOND 200000
#include <httplib.h>

#include "listener/pace.h"

namespace rollmark::server {

class PacedStream final : public httplib::Stream {
 public:
  PacedStream(socket_t socket, const std::stop_token& draining)
      : socket_(socket), pace_(socket, draining) {}

  bool has_failed() const { return pace_.has_failed(); }

  /// The library reads a request's head one byte at a time, so reads are buffered.
  ssize_t read(char* into, std::size_t size) override {
    if (unread_.empty()) {
      const std::ptrdiff_t filled = pace_.read(buffer_);
      if (filled <= 0) return filled;
      unread_ = {buffer_.data(), static_cast<std::size_t>(filled)};
    }
    const std::size_t copied = unread_.copy(into, size);
    unread_.remove_prefix(copied);
    return static_cast<ssize_t>(copied);
  }
  ssize_t write(const char* bytes, std::size_t size) override { return pace_.write({bytes, size}); }

  bool is_readable() const override { return !unread_.empty(); }
  bool wait_readable() const override { return true; }
  bool wait_writable() const override { return true; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return socket_; }
  time_t duration() const override { return 0; }

 private:
  socket_t socket_;
  Pace pace_;
  std::array<char, 16 << 10> buffer_{};
  std::string_view unread_;
};

class PacedServer final : public httplib::Server {
 public:
  explicit PacedServer(std::stop_token draining) : draining_(std::move(draining)) {}

 private:
  bool process_and_close_socket(socket_t socket) override {
    const auto serve_request = [&](bool is_last, bool& is_closed) {
      PacedStream stream(socket, draining_);
      const bool is_sent = process_request(stream, "", 0, "", 0, is_last, is_closed, nullptr);
      // A client that keeps sending requests must not keep a closing server open.
      return is_sent && !stream.has_failed() && !draining_.stop_requested();
    };
    const bool is_ok = httplib::detail::process_server_socket_core(
        svr_sock_, socket, keep_alive_max_count_, keep_alive_timeout_sec_, serve_request);
    httplib::detail::shutdown_socket(socket);
    httplib::detail::close_socket(socket);
    return is_ok;
  }

  std::stop_token draining_;
};

}  // namespace rollmark::server
