#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <list>
#include <map>
#include <mutex>
#include <thread>

#include "base/json.h"
#include "remote/http.h"
#include "remote/load_balancer.h"
#include "remote/retrying.h"

namespace rollmark {

/// One route on servers that are alike, for requests that are safe to repeat. One thread holds all
/// the connections. docs/servers.md gives the rules. Thread-safe.
class ServerPool {
 public:
  struct Options {
    /// With the route.
    std::vector<std::string> urls;
    ServerKey key;
    int concurrency;
    double timeout_seconds;
    int retries;
    double patience_seconds;
    std::string timeout_option;
    /// Hears when a server goes down or comes back, on the pool's thread.
    std::function<void(const std::string&)> note;
    /// The body of a request that costs a server next to nothing.
    std::string probe{};
    Correction correct{};
    /// Throws an Error if a server that was down has come back as another. It may block.
    std::function<void(const std::string& url, const std::stop_token&)> vet{};
    /// These start as down.
    LoadBalancer::Numbers unvetted{};
  };

  explicit ServerPool(Options options);
  ~ServerPool();

  /// Returns at once. The future gives a JSON object or throws, with ServersDown if that is why.
  std::future<Json> post(const Json& body, std::uint64_t group, const std::stop_token& stop);

 private:
  struct Job;
  using Jobs = std::list<Job>;

  void work(const std::stop_token& closing);
  /// What `step` throws fails all requests, and leaves the pool working.
  void guarded(const std::function<void()>& step);
  void take_in();
  /// Returns the seconds after which there may be more to send.
  double send();
  void settle(Jobs::iterator job, HttpReply reply);
  void settle_probe(std::size_t server, HttpReply reply, const std::stop_token& closing);
  void collect_vettings();
  /// The server is up unless there is a fault.
  void give_verdict(std::size_t server, const std::optional<HttpReply>& fault);
  void dispatch(Jobs::iterator job);
  void pardon(Job& job) const;
  void fail_all(const std::exception_ptr& error);
  std::string describe(std::size_t server, const HttpReply& reply) const;

  Options options_;
  HttpTransfers transfers_;
  std::atomic<bool> has_cancellations_ = false;
  std::mutex mutex_;
  Jobs inbox_;

  /// The rest is the thread's own.
  LoadBalancer balancer_;
  Jobs waiting_;
  Jobs sent_;
  std::map<HttpTransfers::Id, Jobs::iterator> jobs_by_transfer_;
  std::map<HttpTransfers::Id, std::size_t> probes_;
  std::map<std::size_t, std::future<void>> vettings_;
  /// For each server that is down, the cause that the user has heard.
  std::map<std::size_t, std::string> told_;
  std::jthread thread_;
};

}  // namespace rollmark
