#include "remote/json_server.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <random>

#include "core/fail.h"
#include "core/strings.h"

namespace rollmark {
namespace {

/// After so many, a dead server must not cost each further row its time-outs.
constexpr int failures_until_down = 8;
constexpr double seconds_between_probes = 2;
constexpr double longest_pause = 300;
/// A shorter one is a stand-in such as "EMPTY" or "1", which a reply may hold by chance.
constexpr std::size_t shortest_key = 8;

std::chrono::steady_clock::time_point in_seconds(double seconds) {
  return std::chrono::steady_clock::now() + std::chrono::milliseconds(std::llround(1000 * seconds));
}

/// From half a second, doubling up to 30, and up to half less so that clients spread out.
double back_off(int tries) {
  std::random_device source;
  return std::min(std::ldexp(0.25, tries), 30.0) * std::uniform_real_distribution(0.5, 1.0)(source);
}

Json object_in(const std::string& body) {
  try {
    Json value = parse_json(body);
    return value.is_object() ? value : Json();
  } catch (const Error&) {
    return {};
  }
}

bool is_good(const HttpReply& reply) {
  return reply.status == 200 && object_in(reply.body).is_object();
}

bool may_pass(const HttpReply& reply) {
  return reply.status <= 200 || reply.status == 408 || reply.status == 429 || reply.status >= 500;
}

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
  HttpRequest request{.url = options_.url,
                      .headers = {"Content-Type: application/json"},
                      .body = dump_json(body),
                      .timeout_seconds = options_.timeout_seconds};
  if (!options_.key.empty()) request.headers.push_back("Authorization: Bearer " + options_.key);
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
      return without_key(std::move(reply.body));
    }
    if (!may_pass(reply)) throw Error(ErrorCode::system, describe(reply));

    const bool waits_too_long = reply.retry_seconds > longest_pause;
    if (!waits_too_long) paused_until_ = std::max(paused_until_, in_seconds(reply.retry_seconds));
    if (tries > options_.retries || waits_too_long) {
      note_failure(reply);
      fail(ErrorCode::system, "{} Tries: {}.", last_failure_, tries);
    }
    lock.unlock();
    wait_until(in_seconds(back_off(tries)), stop);
  }
}

/// The caller holds the mutex.
void JsonServer::note_failure(const HttpReply& reply) {
  last_failure_ = describe(reply);
  if (++failures_ != failures_until_down) return;
  const bool may_return = has_answered_ && reply.retry_seconds <= longest_pause;
  end_of_patience_ = in_seconds(may_return ? options_.timeout_seconds : 0);
  next_probe_ = in_seconds(may_return ? 0 : seconds_between_probes);
}

/// One caller at a time sees if the server is back. Throws once it has been down for too long.
void JsonServer::wait_while_down(HttpConnection& connection, const HttpRequest& request,
                                 const std::stop_token& stop) {
  for (double pause = 0;; pause = 0.05) {
    wait_until(in_seconds(pause), stop);
    std::unique_lock lock(mutex_);
    if (failures_ < failures_until_down) return;
    if (Clock::now() >= next_probe_) {
      next_probe_ = in_seconds(options_.timeout_seconds + seconds_between_probes);
      const HttpRequest probe = last_good_.value_or(request);
      lock.unlock();
      const HttpReply reply = connection.send(probe, stop);
      lock.lock();
      if (is_good(reply) || !may_pass(reply)) failures_ = 0;
      next_probe_ =
          in_seconds(std::clamp(reply.retry_seconds, seconds_between_probes, longest_pause));
    } else if (Clock::now() >= end_of_patience_) {
      fail(ErrorCode::system, "Not sent, since the last {} requests failed. {}",
           failures_until_down, last_failure_);
    }
  }
}

std::string JsonServer::without_key(std::string text) const {
  if (options_.key.size() < shortest_key) return text;
  return replaced(text, options_.key, "[key]");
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
  if (reply.status == 0)
    return fmt::format("{}: {}. Check the server, or raise timeout.", options_.url, reply.body);
  if (reply.status == 200)
    return fmt::format("{}: its reply is not a whole JSON object.", options_.url);
  Json cause = object_in(reply.body);
  for (const char* key : {"error", "message"}) {
    if (cause.contains(key)) cause = Json(cause[key]);
  }
  std::string text = cause.is_string() ? cause.get<std::string>() : reply.body;
  if (!options_.key.empty()) text = replaced(text, options_.key, "[key]");
  const std::string pause = reply.retry_seconds > longest_pause
                                ? fmt::format(", with a Retry-After over {} s", longest_pause)
                                : "";
  return fmt::format("{}: status {}{} ({}).", options_.url, reply.status, pause,
                     excerpt(trimmed(text), 300));
}

}  // namespace rollmark
