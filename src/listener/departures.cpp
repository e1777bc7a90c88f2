#include "listener/departures.h"

namespace rollmark::server {

Departures::Departures() : thread_([this](const std::stop_token& closing) { look(closing); }) {}

void Departures::look(const std::stop_token& closing) {
  while (!closing.stop_requested()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    const std::lock_guard lock(mutex_);
    for (Client& client : clients_) {
      if (client.has_left()) client.work.request_stop();
    }
  }
}

Departures::Watch::Watch(Departures& owner, std::function<bool()> has_left) : owner_(owner) {
  const std::lock_guard lock(owner_.mutex_);
  client_ = owner_.clients_.insert(owner_.clients_.end(), {std::move(has_left), {}});
}

Departures::Watch::~Watch() {
  client_->work.request_stop();
  const std::lock_guard lock(owner_.mutex_);
  owner_.clients_.erase(client_);
}

}  // namespace rollmark::server
