#include "remote/retrying.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <random>

#include "base/fail.h"
#include "base/strings.h"

namespace rollmark {
namespace {

/// A shorter one is a stand-in such as "EMPTY" or "1", which a reply may hold by chance.
constexpr std::size_t shortest_key = 8;

}  // namespace

std::chrono::steady_clock::time_point in_seconds(double seconds) {
  return std::chrono::steady_clock::now() + std::chrono::milliseconds(std::llround(1000 * seconds));
}

double back_off(int tries, double first, double longest) {
  std::random_device source;
  const double jitter = std::uniform_real_distribution(0.5, 1.0)(source);
  return std::min(std::ldexp(first, tries - 1), longest) * jitter;
}

Json object_in(const std::string& body) {
  try {
    Json value = parse_json(body);
    if (value.is_object()) return value;
    return {};
  } catch (const Error&) {
    return {};
  }
}

Json corrected_body(HttpReply& reply, const Correction& correct) {
  Json body = object_in(reply.body);
  if (correct && body.is_object()) correct(reply, body);
  if (reply.status == 200) return body;
  return {};
}

bool may_pass(const HttpReply& reply) {
  if (reply.is_lasting) return false;
  return reply.status <= 200 || reply.status == 408 || reply.status == 429 || reply.status >= 500;
}

std::string without_key(std::string text, const std::string& key) {
  if (key.size() < shortest_key) return text;
  return replaced(text, key, "[key]");
}

std::string describe_failure(const std::string& url, const HttpReply& reply, const ServerKey& key,
                             std::string_view timeout_option) {
  if (reply.is_lasting) return fmt::format("{}: {}", url, reply.body);
  if (reply.timed_out)
    return fmt::format("{}: {}. Check the server, or raise {}.", url, reply.body, timeout_option);
  if (reply.status == 0) return fmt::format("{}: {}. Check the server.", url, reply.body);
  if (reply.status == 200) return fmt::format("{}: its reply is not a whole JSON object.", url);
  Json cause = object_in(reply.body);
  for (const char* name : {"error", "message"}) {
    if (cause.contains(name)) cause = Json(cause[name]);
  }
  std::string text = cause.is_string() ? cause.get<std::string>() : reply.body;
  if (!key.value.empty()) text = replaced(text, key.value, "[key]");
  const std::string pause = reply.retry_seconds > longest_pause
                                ? fmt::format(", with a Retry-After over {} s", longest_pause)
                                : "";
  const bool needs_key = reply.status == 401 || (reply.status == 403 && key.value.empty());
  const std::string advice = needs_key ? key.advice : without_key(reply.advice, key.value);
  return fmt::format("{}: status {}{} ({}).{}{}", url, reply.status, pause,
                     excerpt(trimmed(text), 300), advice.empty() ? "" : " ", advice);
}

}  // namespace rollmark
