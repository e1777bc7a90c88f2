#include "remote/json_server.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "remote/retrying.h"

namespace rollmark {
namespace {

/// After so many, a dead server must not cost each further row its time-outs.
constexpr int failures_until_down = 8;
constexpr double seconds_between_tries = 2;
constexpr double first_retry_wait = 0.5;
constexpr double longest_retry_wait = 30;

}  // namespace

JsonServer::JsonServer(Options options) : options_(std::move(options)) {
  for (int i = 0; i < options_.concurrency; ++i) {
    threads_.emplace_back([this](const std::stop_token& closing) { serve(closing); });
  }
}

JsonServer::~JsonServer() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

std::future<std::string> JsonServer::post(const Json& body, std::stop_token stop) {
  HttpRequest request =
      json_request(options_.url, dump_json(body), options_.key.value, options_.timeout_seconds);
  Task task([this, request = std::move(request), stop = std::move(stop)](
                HttpConnection& connection, const std::stop_token& closing) {
    std::stop_source either;
    const auto forward = [&either] { either.request_stop(); };
    const std::stop_callback on_stop(stop, forward);
    const std::stop_callback on_closing(closing, forward);
    return exchange(connection, request, either.get_token());
  });
  const std::lock_guard lock(mutex_);
  inbox_.push_back(std::move(task));
  has_mail_.notify_one();
  return inbox_.back().get_future();
}

void JsonServer::serve(const std::stop_token& closing) {
  HttpConnection connection;
  while (true) {
    std::unique_lock lock(mutex_);
    if (!has_mail_.wait(lock, closing, [this] { return !inbox_.empty(); })) return;
    Task task = std::move(inbox_.front());
    inbox_.pop_front();
    lock.unlock();
    task(connection, closing);
  }
}

std::string JsonServer::exchange(HttpConnection& connection, const HttpRequest& request,
                                 const std::stop_token& stop) {
  wait_while_down(connection, request, stop);
  for (int tries = 1;; ++tries) {
    HttpReply reply = connection.send(request, stop);
    const bool is_done = is_good(reply);
    std::unique_lock lock(mutex_);
    has_answered_ |= reply.status != 0;
    if (is_done || !may_pass(reply)) failures_ = 0;
    if (is_done) {
      last_good_ = request;
      return without_key(std::move(reply.body), options_.key.value);
    }
    if (!may_pass(reply)) throw Error(ErrorCode::system, describe(reply));

    const bool waits_too_long = reply.retry_seconds > longest_pause;
    if (!waits_too_long) paused_until_ = std::max(paused_until_, in_seconds(reply.retry_seconds));
    if (tries > options_.retries || waits_too_long) {
      note_failure(reply);
      fail(ErrorCode::system, "{} Tries: {}.", last_failure_, tries);
    }
    lock.unlock();
    wait_until(in_seconds(back_off(tries, first_retry_wait, longest_retry_wait)), stop);
  }
}

bool JsonServer::is_good(HttpReply& reply) const {
  return corrected_body(reply, options_.correct).is_object();
}

/// The caller holds the mutex.
void JsonServer::note_failure(const HttpReply& reply) {
  last_failure_ = describe(reply);
  if (++failures_ != failures_until_down) return;
  const bool may_return = has_answered_ && reply.retry_seconds <= longest_pause;
  end_of_patience_ = in_seconds(may_return ? options_.timeout_seconds : 0);
  next_probe_ = in_seconds(may_return ? 0 : seconds_between_tries);
}

/// One caller at a time sees if the server is back. Throws once it has been down for too long.
void JsonServer::wait_while_down(HttpConnection& connection, const HttpRequest& request,
                                 const std::stop_token& stop) {
  for (double pause = 0;; pause = 0.05) {
    wait_until(in_seconds(pause), stop);
    std::unique_lock lock(mutex_);
    if (failures_ < failures_until_down) return;
    if (Clock::now() >= next_probe_) {
      next_probe_ = in_seconds(options_.timeout_seconds + seconds_between_tries);
      const HttpRequest probe = last_good_.value_or(request);
      lock.unlock();
      HttpReply reply = connection.send(probe, stop);
      lock.lock();
      if (is_good(reply) || !may_pass(reply)) failures_ = 0;
      next_probe_ =
          in_seconds(std::clamp(reply.retry_seconds, seconds_between_tries, longest_pause));
    } else if (Clock::now() >= end_of_patience_) {
      fail(ErrorCode::system, "Not sent, since the last {} requests failed. {}",
           failures_until_down, last_failure_);
    }
  }
}

void JsonServer::wait_until(Clock::time_point time, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  std::condition_variable_any never;
  while (!stop.stop_requested() && Clock::now() < std::max(time, paused_until_)) {
    const Clock::time_point end = std::max(time, paused_until_);
    never.wait_until(lock, stop, end, [] { return false; });
  }
  throw_if_stopped(stop);
}

std::string JsonServer::describe(const HttpReply& reply) const {
  return describe_failure(options_.url, reply, options_.key, "timeout");
}

}  // namespace rollmark
