#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <stop_token>
#include <thread>

namespace rollmark::server {

/// Notices clients that leave while their request is under way. Thread-safe.
class Departures {
  struct Client {
    std::function<bool()> has_left;
    std::stop_source work;
  };

 public:
  Departures();

  /// Its token is stopped when the client has left, and at the end of its own life.
  class Watch {
   public:
    Watch(Departures& owner, std::function<bool()> has_left);
    Watch(const Watch&) = delete;
    ~Watch();

    std::stop_token token() const { return client_->work.get_token(); }

   private:
    Departures& owner_;
    std::list<Client>::iterator client_;
  };

 private:
  void look(const std::stop_token& closing);

  std::mutex mutex_;
  std::list<Client> clients_;
  std::jthread thread_;
};

}  // namespace rollmark::server
