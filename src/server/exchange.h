// A request and its reply, apart from how they travel.
#pragma once

#include <stdexcept>
#include <stop_token>
#include <string>

namespace rollmark::server {

struct Call {
  std::string body;
  /// The parameter `shape` of its address, if it has one.
  std::string shape;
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

}  // namespace rollmark::server
