#include "environment/openenv/session.h"

#include <nlohmann/json.hpp>

#include "base/deadline.h"
#include "base/fail.h"

namespace rollmark {

std::unique_ptr<OpenEnvSession> OpenEnvSession::open(const std::string& url, const std::string& key,
                                                     const std::stop_token& stop) {
  auto session = std::make_unique<OpenEnvSession>(url, key, stop);
  // A full server says so, and closes the connection.
  const Json reply = session->ask("state", nullptr, stop);
  const Json code = reply.value(Json::json_pointer("/data/code"), Json());
  if (code == "CAPACITY_REACHED") return nullptr;
  if (code == "FACTORY_ERROR" || code == "SESSION_ERROR")
    fail(ErrorCode::system, "it cannot make an environment: {}", dump_json(reply["data"]));
  return session;
}

OpenEnvSession::OpenEnvSession(const std::string& url, const std::string& key,
                               const std::stop_token& stop)
    : socket_(url + "/ws", key, stop),
      keeper_([this](const std::stop_token& closing) { keep_alive(closing); }) {}

/// Waits for the server to close its end, which it does once the session is free again.
OpenEnvSession::~OpenEnvSession() {
  if (!is_usable_) return;
  try {
    const Deadline deadline(2, {});
    ask("close", nullptr, deadline.token());
  } catch (...) {  // NOLINT(bugprone-empty-catch): that is how it ends.
  }
}

Json OpenEnvSession::ask(const char* type, const Json& data, const std::stop_token& stop) {
  Json message = {{"type", type}};
  if (!data.is_null()) message["data"] = data;
  const std::lock_guard lock(mutex_);
  is_usable_ = false;
  try {
    socket_.send(dump_json(message), stop);
  } catch (const Error&) {
    // What the server said before it left may tell why.
    throw_if_stopped(stop);
  }
  Json reply = parse_json(socket_.receive(stop));
  is_usable_ = true;
  return reply;
}

void OpenEnvSession::keep_alive(const std::stop_token& closing) {
  std::condition_variable_any timer;
  std::unique_lock lock(mutex_);
  try {
    while (!timer.wait_for(lock, closing, std::chrono::seconds(2),
                           [&] { return closing.stop_requested(); }))
      socket_.keep_alive();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next question meets it too.
  }
}

}  // namespace rollmark
