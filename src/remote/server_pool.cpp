#include "remote/server_pool.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "remote/retrying.h"

namespace rollmark {
namespace {

constexpr double first_back_off = 0.1;
constexpr double longest_back_off = 5;
constexpr double longest_probe = 60;
/// After so many, a request leaves its problem's server, which may be sick without being down.
constexpr int tries_until_moving = 3;
/// A request that makes servers crash must not be pardoned for ever.
constexpr std::size_t spare_pardons = 3;

/// The server works, but will never take this request.
bool is_refusal(const HttpReply& reply) {
  return reply.status == 400 || reply.status == 413 || reply.status == 422;
}

std::exception_ptr error_of(ErrorCode code, const std::string& message) {
  return std::make_exception_ptr(Error(code, message));
}

}  // namespace

struct ServerPool::Job {
  std::string body;
  std::uint64_t group = 0;
  std::promise<Json> promise;
  std::stop_token stop;
  std::optional<std::stop_callback<std::function<void()>>> on_stop;

  /// Of its last try.
  std::size_t server = 0;
  HttpTransfers::Id transfer = 0;
  std::string failure;
  /// Another server may still take it.
  LoadBalancer::Numbers refused_by;

  int failed_tries = 0;
  std::size_t pardons = 0;
  /// It fails, unless a probe shows that its server was at fault.
  bool is_spent = false;
  LoadBalancer::Clock::time_point not_before;
};

ServerPool::ServerPool(Options options)
    : options_(std::move(options)),
      balancer_(options_.urls.size(), options_.patience_seconds),
      thread_([this](const std::stop_token& closing) { work(closing); }) {}

ServerPool::~ServerPool() = default;

std::future<Json> ServerPool::post(const Json& body, std::uint64_t group,
                                   const std::stop_token& stop) {
  Jobs one;
  Job& job = one.emplace_back();
  job.body = dump_json(body);
  job.group = group;
  job.stop = stop;
  job.on_stop.emplace(stop, [this] {
    has_cancellations_ = true;
    transfers_.wake();
  });
  std::future<Json> future = job.promise.get_future();

  const std::lock_guard lock(mutex_);
  // A stop may have been looked for before the job was here.
  if (stop.stop_requested()) has_cancellations_ = true;
  if (inbox_.empty()) transfers_.wake();
  inbox_.splice(inbox_.end(), one);
  return future;
}

void ServerPool::work(const std::stop_token& closing) {
  const std::stop_callback wake(closing, [this] { transfers_.wake(); });
  for (const std::size_t server : options_.unvetted) balancer_.note_down(server, {});
  while (!closing.stop_requested()) {
    std::vector<std::pair<HttpTransfers::Id, HttpReply>> ended;
    guarded([&] {
      take_in();
      collect_vettings();
      ended = transfers_.wait(send());
    });
    for (auto& transfer : ended) {
      guarded([&] {
        if (const auto job = jobs_by_transfer_.extract(transfer.first)) {
          settle(job.mapped(), std::move(transfer.second));
        } else if (const auto probe = probes_.extract(transfer.first)) {
          settle_probe(probe.mapped(), std::move(transfer.second), closing);
        }
      });
    }
  }
  take_in();
  fail_all(error_of(ErrorCode::cancelled, "the connection to the servers was closed"));
}

void ServerPool::guarded(const std::function<void()>& step) {
  try {
    step();
  } catch (...) {
    fail_all(std::current_exception());
  }
}

void ServerPool::take_in() {
  std::unique_lock lock(mutex_);
  waiting_.splice(waiting_.end(), inbox_);
  if (!has_cancellations_.exchange(false)) return;
  lock.unlock();

  const auto cancel = [](Job& job) {
    if (!job.stop.stop_requested()) return false;
    job.promise.set_exception(error_of(ErrorCode::cancelled, "interrupted"));
    return true;
  };
  waiting_.remove_if(cancel);
  sent_.remove_if([&](Job& job) {
    if (!cancel(job)) return false;
    transfers_.cancel(job.transfer);
    jobs_by_transfer_.erase(job.transfer);
    balancer_.leave_place(job.server);
    return true;
  });
}

double ServerPool::send() {
  for (const std::size_t server : balancer_.start_probes()) {
    HttpRequest probe = json_request(options_.urls[server], options_.probe, options_.key.value,
                                     std::min(options_.timeout_seconds, longest_probe));
    probe.needs_new_connection = true;
    probes_[transfers_.start(std::move(probe))] = server;
  }
  const auto now = LoadBalancer::Clock::now();
  const std::size_t probe_places = balancer_.doubted();
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    if (std::cmp_greater_equal(sent_.size() + probe_places, options_.concurrency)) break;
    const auto job = next++;
    if (!job->is_spent && now >= job->not_before) dispatch(job);
  }
  return waiting_.empty() && vettings_.empty() ? 1 : 0.02;
}

void ServerPool::dispatch(Jobs::iterator job) {
  if (!job->refused_by.empty() && balancer_.are_all_down_but(job->refused_by)) {
    job->promise.set_exception(error_of(ErrorCode::system, job->failure));
    waiting_.erase(job);
    return;
  }
  const bool moves = job->failed_tries >= tries_until_moving;
  const auto server = balancer_.take_place(
      job->group, moves ? std::optional(job->server) : std::nullopt, job->refused_by);
  if (!server) return;
  job->server = *server;
  job->transfer = transfers_.start(json_request(options_.urls[*server], job->body,
                                                options_.key.value, options_.timeout_seconds));
  jobs_by_transfer_[job->transfer] = job;
  sent_.splice(sent_.end(), waiting_, job);
}

void ServerPool::settle(Jobs::iterator job, HttpReply reply) {
  balancer_.leave_place(job->server);
  Json body = corrected_body(reply, options_.correct);
  if (body.is_object() || is_refusal(reply)) balancer_.note_answer(job->server);
  if (body.is_object()) {
    job->promise.set_value(std::move(body));
    sent_.erase(job);
    return;
  }
  waiting_.splice(waiting_.begin(), sent_, job);
  if (is_refusal(reply)) {
    job->failure = describe(job->server, reply);
    job->refused_by.push_back(job->server);
    return;
  }
  job->is_spent = ++job->failed_tries > options_.retries || !may_pass(reply) ||
                  reply.retry_seconds > longest_pause;
  job->failure = fmt::format("{} Tries: {}.", describe(job->server, reply), job->failed_tries);
  job->not_before = in_seconds(back_off(job->failed_tries, first_back_off, longest_back_off));
  balancer_.note_failure(job->server, reply, job->is_spent);
  if (balancer_.is_down(job->server)) pardon(*job);
}

void ServerPool::settle_probe(std::size_t server, HttpReply reply, const std::stop_token& closing) {
  const bool is_up = corrected_body(reply, options_.correct).is_object() || is_refusal(reply) ||
                     (reply.timed_out && balancer_.has_answered_since_probe(server));
  if (is_up && balancer_.is_down(server) && options_.vet) {
    vettings_[server] =
        std::async(std::launch::async, options_.vet, options_.urls[server], closing);
  } else if (is_up) {
    give_verdict(server, std::nullopt);
  } else if (reply.timed_out && !balancer_.is_idle(server)) {
    balancer_.probe_again(server);
  } else {
    give_verdict(server, reply);
  }
}

void ServerPool::collect_vettings() {
  for (auto next = vettings_.begin(); next != vettings_.end();) {
    if (next->second.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
      ++next;
      continue;
    }
    auto vetting = vettings_.extract(next++);
    std::optional<HttpReply> fault;
    try {
      vetting.mapped().get();
    } catch (const std::exception& error) {
      fault = {.body = error.what(), .is_lasting = true};
    }
    give_verdict(vetting.key(), fault);
  }
}

void ServerPool::give_verdict(std::size_t server, const std::optional<HttpReply>& fault) {
  const bool was_down = balancer_.is_down(server);
  fault ? balancer_.note_down(server, *fault) : balancer_.note_up(server);
  waiting_.remove_if([&](Job& job) {
    if (job.failed_tries == 0 || job.server != server) return false;
    if (fault) pardon(job);
    if (job.is_spent) job.promise.set_exception(error_of(ErrorCode::system, job.failure));
    return job.is_spent;
  });
  const std::string cause = fault ? describe(server, *fault) : "";
  if (fault && balancer_.is_hopeless())
    fail_all(std::make_exception_ptr(ServersDown("No server works. " + cause)));
  if (!fault && was_down) options_.note(fmt::format("{} is back.", options_.urls[server]));
  const bool is_news =
      told_[server].empty() || (fault && fault->is_lasting && told_[server] != cause);
  if (!fault || is_news) told_[server] = cause;
  if (fault && is_news) options_.note("A server is down: " + cause);
}

/// Gives a job its tries back.
void ServerPool::pardon(Job& job) const {
  if (job.pardons++ >= options_.urls.size() + spare_pardons) return;
  job.failed_tries = 0;
  job.is_spent = false;
  job.not_before = {};
}

void ServerPool::fail_all(const std::exception_ptr& error) {
  for (const auto& [transfer, job] : std::exchange(jobs_by_transfer_, {})) {
    transfers_.cancel(transfer);
    balancer_.leave_place(job->server);
  }
  waiting_.splice(waiting_.end(), sent_);
  for (Job& job : waiting_) job.promise.set_exception(error);
  waiting_.clear();
}

std::string ServerPool::describe(std::size_t server, const HttpReply& reply) const {
  std::string text =
      describe_failure(options_.urls[server], reply, options_.key, options_.timeout_option);
  if (reply.status == 404) text += " Check the address, the kind of server and the model.";
  return text;
}

}  // namespace rollmark
