#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "remote/http.h"

namespace rollmark {

/// Which servers are up, how busy they are, and which one each problem belongs to. A failure may
/// be the request's or the server's, so only a probe, a request that cannot be at fault, takes a
/// server down. Not thread-safe.
class LoadBalancer {
 public:
  using Clock = std::chrono::steady_clock;
  using Numbers = std::vector<std::size_t>;

  LoadBalancer(std::size_t servers, double patience_seconds);

  /// Takes a place on the group's own server, or on the least busy one if it has none that is up.
  /// Nothing if the request must wait. It goes to `shunned` only if no other server is ready, and
  /// never to one that is `barred`.
  std::optional<std::size_t> take_place(std::uint64_t group, std::optional<std::size_t> shunned,
                                        const Numbers& barred);
  void leave_place(std::size_t server) { --servers_[server].load; }

  void note_answer(std::size_t server);
  /// `is_last` says that the request has no try left. Its server is then probed.
  void note_failure(std::size_t server, const HttpReply& reply, bool is_last);

  /// The servers to probe now. Each must get a verdict.
  Numbers start_probes();
  void note_up(std::size_t server);
  void note_down(std::size_t server, const HttpReply& reply);
  /// A probe may time out in the queue of a server that is merely busy. So it counts for nothing
  /// if requests have been answered since it was sent, or may still be.
  bool has_answered_since_probe(std::size_t server) const { return servers_[server].has_answered; }
  bool is_idle(std::size_t server) const { return servers_[server].load == 0; }
  void probe_again(std::size_t server) { servers_[server].is_being_probed = false; }

  bool is_down(std::size_t server) const { return servers_[server].state == State::down; }
  bool are_all_down_but(const Numbers& these) const;
  /// Servers that await a verdict.
  std::size_t doubted() const;
  /// Whether all are down, and have been for too long or for a cause that will not pass.
  bool is_hopeless() const;

 private:
  enum class State { up, doubted, down };

  struct Server {
    State state = State::up;
    int load = 0;
    /// Tries in a row.
    int failures = 0;
    /// Counts up as groups are given out, so that idle servers take turns.
    std::uint64_t last_turn = 0;
    bool is_being_probed = false;
    bool has_answered = false;
    /// While it is doubted, its groups wait for it until then.
    Clock::time_point end_of_loyalty{};
    /// It gets neither requests nor probes before this.
    Clock::time_point paused_until{};
    Clock::time_point end_of_patience{};
  };

  bool is_ready(std::size_t server) const;
  std::optional<std::size_t> least_busy(std::optional<std::size_t> shunned,
                                        const Numbers& barred) const;
  bool keeps_its_groups(std::size_t server) const;
  std::optional<std::size_t> home_of(std::uint64_t group);
  void set_home(std::uint64_t group, std::size_t server);

  std::vector<Server> servers_;
  double patience_seconds_;
  std::uint64_t turns_ = 0;
  /// Groups are not told to have ended. When the first map is full it replaces the second.
  std::unordered_map<std::uint64_t, std::size_t> homes_;
  std::unordered_map<std::uint64_t, std::size_t> older_homes_;
};

}  // namespace rollmark
