#include "remote/load_balancer.h"

#include <algorithm>
#include <utility>

#include "remote/retrying.h"

namespace rollmark {
namespace {

constexpr int failures_until_doubt = 8;
constexpr double seconds_between_probes = 1;
constexpr double seconds_of_loyalty = 5;
constexpr std::size_t most_homes = 1 << 15;

}  // namespace

LoadBalancer::LoadBalancer(std::size_t servers, double patience_seconds)
    : servers_(servers), patience_seconds_(patience_seconds) {}

std::optional<std::size_t> LoadBalancer::take_place(std::uint64_t group,
                                                    std::optional<std::size_t> shunned,
                                                    const Numbers& barred) {
  std::optional<std::size_t> server = home_of(group);
  if (!server || !keeps_its_groups(*server)) {
    server = least_busy(shunned, barred);
    if (server) set_home(group, *server);
  } else if (server == shunned || std::ranges::count(barred, *server) > 0) {
    server = least_busy(shunned, barred);
  }
  if (!server || !is_ready(*server)) return std::nullopt;
  ++servers_[*server].load;
  return server;
}

void LoadBalancer::note_answer(std::size_t server) {
  servers_[server].failures = 0;
  servers_[server].has_answered = true;
}

void LoadBalancer::note_failure(std::size_t server, const HttpReply& reply, bool is_last) {
  Server& failed = servers_[server];
  if (reply.retry_seconds <= longest_pause)
    failed.paused_until = std::max(failed.paused_until, in_seconds(reply.retry_seconds));
  const bool is_in_doubt =
      ++failed.failures >= failures_until_doubt || is_last || reply.is_unreachable;
  if (!is_in_doubt || failed.state != State::up) return;
  failed.state = State::doubted;
  failed.end_of_loyalty = in_seconds(seconds_of_loyalty);
}

LoadBalancer::Numbers LoadBalancer::start_probes() {
  Numbers due;
  for (std::size_t i = 0; i < servers_.size(); ++i) {
    Server& server = servers_[i];
    if (server.state == State::up || server.is_being_probed || Clock::now() < server.paused_until)
      continue;
    server.is_being_probed = true;
    server.has_answered = false;
    due.push_back(i);
  }
  return due;
}

void LoadBalancer::note_up(std::size_t server) {
  servers_[server].state = State::up;
  servers_[server].failures = 0;
  servers_[server].is_being_probed = false;
}

void LoadBalancer::note_down(std::size_t server, const HttpReply& reply) {
  Server& failed = servers_[server];
  if (!is_down(server)) failed.end_of_patience = in_seconds(patience_seconds_);
  if (!may_pass(reply) || reply.retry_seconds > longest_pause) failed.end_of_patience = {};
  failed.state = State::down;
  failed.is_being_probed = false;
  failed.paused_until =
      in_seconds(std::clamp(reply.retry_seconds, seconds_between_probes, longest_pause));
}

bool LoadBalancer::are_all_down_but(const Numbers& these) const {
  for (std::size_t i = 0; i < servers_.size(); ++i) {
    if (!is_down(i) && std::ranges::count(these, i) == 0) return false;
  }
  return true;
}

std::size_t LoadBalancer::doubted() const {
  return std::ranges::count(servers_, State::doubted, &Server::state);
}

bool LoadBalancer::is_hopeless() const {
  return std::ranges::all_of(servers_, [](const Server& server) {
    return server.state == State::down && server.load == 0 &&
           Clock::now() >= server.end_of_patience;
  });
}

bool LoadBalancer::keeps_its_groups(std::size_t server) const {
  const Server& home = servers_[server];
  return home.state == State::up || (!is_down(server) && Clock::now() < home.end_of_loyalty);
}

bool LoadBalancer::is_ready(std::size_t server) const {
  return servers_[server].state == State::up && Clock::now() >= servers_[server].paused_until;
}

std::optional<std::size_t> LoadBalancer::least_busy(std::optional<std::size_t> shunned,
                                                    const Numbers& barred) const {
  const auto rank = [&](std::size_t i) {
    return std::tuple(i == shunned, servers_[i].load, servers_[i].last_turn);
  };
  std::optional<std::size_t> best;
  for (std::size_t i = 0; i < servers_.size(); ++i) {
    if (!is_ready(i) || std::ranges::count(barred, i) > 0) continue;
    if (!best || rank(i) < rank(*best)) best = i;
  }
  return best;
}

std::optional<std::size_t> LoadBalancer::home_of(std::uint64_t group) {
  if (auto older = older_homes_.extract(group)) homes_.insert(std::move(older));
  const auto found = homes_.find(group);
  return found == homes_.end() ? std::nullopt : std::optional(found->second);
}

void LoadBalancer::set_home(std::uint64_t group, std::size_t server) {
  if (homes_.size() >= most_homes) older_homes_ = std::exchange(homes_, {});
  homes_[group] = server;
  servers_[server].last_turn = ++turns_;
}

}  // namespace rollmark
