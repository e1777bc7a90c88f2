#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "base/json.h"
#include "remote/web_socket.h"

namespace rollmark {

/// One of an OpenEnv server's sessions, which ends with this object.
class OpenEnvSession {
 public:
  /// Null if the server has no free one.
  static std::unique_ptr<OpenEnvSession> open(const std::string& url, const std::string& key,
                                              const std::stop_token& stop);
  OpenEnvSession(const std::string& url, const std::string& key, const std::stop_token& stop);
  ~OpenEnvSession();

  /// Gives the server's message, which may be an error. Throws if none comes.
  Json ask(const char* type, const Json& data, const std::stop_token& stop);

 private:
  void keep_alive(const std::stop_token& closing);

  std::mutex mutex_;
  WebSocket socket_;
  bool is_usable_ = true;
  /// The server closes a session that leaves its pings unanswered while the model writes.
  std::jthread keeper_;
};

}  // namespace rollmark
