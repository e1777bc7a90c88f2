#pragma once

#include <chrono>
#include <map>
#include <mutex>

#include "server/metrics.h"
#include "server/service.h"
#include "server/session_folder.h"

namespace rollmark::server {

/// OpenAI's routes, and the sessions that record them. Thread-safe.
class SessionRoutes {
 public:
  /// `queue` counts the responses under way.
  SessionRoutes(const Service& service, Allowance& queue, Metrics& metrics,
                const std::stop_token& stop);

  /// They refer to this object.
  std::map<std::string, Route> by_path();
  /// Writes the report of the folder, if there is one.
  void close(const ModelSource::Note& note) const;

 private:
  using Clock = std::chrono::steady_clock;
  using SessionPointer = std::shared_ptr<agent::AgentSession>;

  struct Entry {
    SessionPointer session;
    Clock::time_point last_use;
    bool is_finishing = false;
  };

  Answer complete(agent::Api api, const Call& call);
  Answer finish(const Call& call);
  Json rows_of(const std::string& id, const agent::AgentSession& session, const Call& call);

  SessionPointer new_session() const;
  /// Null if there is none, unless `opens`. It counts as in use while the result lives.
  SessionPointer use(const std::string& id, bool opens);
  void drop_idle();

  const Service& service_;
  Allowance& queue_;
  Metrics& metrics_;
  std::optional<SessionFolder> folder_;
  std::mutex mutex_;
  std::map<std::string, Entry> sessions_;
  Clock::time_point last_sweep_;
};

}  // namespace rollmark::server
