// What the clients of JSON servers share: which failures may pass, and how they are told.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "base/json.h"
#include "remote/http.h"

namespace rollmark {

/// A server that asks for a longer one is not waited for.
inline constexpr double longest_pause = 300;

std::chrono::steady_clock::time_point in_seconds(double seconds);

/// From `first`, doubling up to `longest`, and up to half less so that clients spread out.
double back_off(int tries, double first, double longest);

/// Null unless the text is a whole JSON object.
Json object_in(const std::string& body);

/// Gives a reply the status that it should have had, and any advice.
using Correction = std::function<void(HttpReply&, const Json& body)>;

/// Null unless the reply is a success, also after the correction, which may be empty.
Json corrected_body(HttpReply& reply, const Correction& correct);

/// Whether the same request may succeed later.
bool may_pass(const HttpReply& reply);

std::string without_key(std::string text, const std::string& key);

/// A sentence for the user. It never holds the key.
std::string describe_failure(const std::string& url, const HttpReply& reply, const ServerKey& key,
                             std::string_view timeout_option);

}  // namespace rollmark
