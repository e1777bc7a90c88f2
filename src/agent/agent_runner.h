#pragma once

#include <map>
#include <mutex>
#include <thread>

#include "agent/completion.h"
#include "base/places.h"
#include "listener/listener.h"
#include "rollmark/config.h"

namespace rollmark::agent {

/// Runs the user's agent, and answers its requests on a port of the loopback address. Only the
/// agent knows its session's id, which stands in for a token. Thread-safe.
class AgentRunner {
 public:
  explicit AgentRunner(AgentOptions options);
  ~AgentRunner();

  /// One rollout. If the agent crashes or hangs, it has failed. `row` is a JSON object.
  Trajectory play(const std::string& row, const Model& model, std::uint64_t stream,
                  const std::stop_token& stop);

 private:
  struct Play;

  std::map<std::string, server::Route> routes();
  std::shared_ptr<Play> play_for(const server::Call& call);
  std::optional<double> run_agent(const std::string& row, const std::string& id,
                                  const std::stop_token& stop) const;

  AgentOptions options_;
  Places places_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Play>> plays_;
  std::stop_source draining_;
  server::Listener listener_;
  std::jthread thread_;
};

/// The `reward` of a JSON object. Throws if that is neither a finite number nor null.
std::optional<double> reward_in(const Json& object);

/// The options' own number, or else the usual one for their kind of agent.
int agents_at_once(const AgentOptions& options);

}  // namespace rollmark::agent
