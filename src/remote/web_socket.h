#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

namespace rollmark {

/// A client for text messages. Each function throws if the connection is lost, or on `stop`.
class WebSocket {
 public:
  /// `url` starts with http or https. A key is sent as a bearer token.
  WebSocket(const std::string& url, const std::string& key, const std::stop_token& stop);

  void send(std::string_view text, const std::stop_token& stop);
  std::string receive(const std::stop_token& stop);
  /// Answers the server's pings. Call it every few seconds while no reply is awaited.
  void keep_alive();

 private:
  void await(short event, const std::stop_token& stop) const;
  /// False if nothing has come.
  bool read_some();

  std::unique_ptr<void, void (*)(void*)> curl_;
  std::string unread_;
  bool is_whole_ = false;
};

}  // namespace rollmark
