// A request and its reply, apart from how they travel.
#pragma once

#include <stdexcept>
#include <stop_token>
#include <string>

#include "server/allowance.h"

namespace rollmark::server {

struct Call {
  std::string body;
  /// The parameters of its address that have these names, or empty.
  std::string shape;
  std::string end;
  /// Its part of the memory that all requests share, which holds its body so far.
  Allowance::Share& bytes;
  /// Stopped when the client leaves.
  std::stop_token stop;
};

struct Answer {
  std::string body;
  const char* type = "application/json";
};

/// Becomes a reply with this status, and the message as its error.
class Refusal : public std::runtime_error {
 public:
  Refusal(int status, const std::string& message) : std::runtime_error(message), status_(status) {}

  int status() const { return status_; }

 private:
  int status_;
};

inline Refusal too_many_bytes() {
  return {429, "Too many large requests are under way. Try again soon."};
}

}  // namespace rollmark::server
