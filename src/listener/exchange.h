// A request and its reply, apart from how they travel.
#pragma once

#include <functional>
#include <stdexcept>
#include <stop_token>
#include <string>

#include "base/json.h"
#include "listener/allowance.h"

namespace rollmark::server {

struct Call {
  std::string body;
  /// The parameters of its address that have these names, or empty.
  std::string shape;
  std::string end;
  /// The id of the session that its path names, or empty.
  std::string session;
  /// Its part of the memory that all requests share, which holds its body so far.
  Allowance::Share& bytes;
  /// Stopped when the client leaves.
  std::stop_token stop;
};

struct Answer {
  /// Throws once the client has left.
  using Send = std::function<void(std::string_view data)>;
  using Events = std::function<void(const Send&, const std::stop_token&)>;

  std::string body;
  const char* type = "application/json";
  /// In place of a body: server-sent events, which this makes after the call has returned.
  Events events{};
};

struct Route {
  bool is_post;
  /// Throws a Refusal or an Error.
  std::function<Answer(const Call&)> answer;
};

/// Becomes a reply with this status, and the message as its error.
class Refusal : public std::runtime_error {
 public:
  Refusal(int status, const std::string& message, const char* its_code = "",
          const std::string& its_field = "")
      : std::runtime_error(message), code(its_code), field(its_field), status_(status) {}

  int status() const { return status_; }

  /// For an error in OpenAI's form. Each may be empty.
  std::string code;
  std::string field;

 private:
  int status_;
};

/// The body as a JSON object.
Json object_of(const Call& call);

inline Refusal too_many_bytes() {
  return {429, "Too many large requests are under way. Try again soon."};
}

}  // namespace rollmark::server
