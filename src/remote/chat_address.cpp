#include "remote/chat_address.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "base/fail.h"
#include "base/strings.h"

namespace rollmark {
namespace {

/// Azure refuses `max_completion_tokens` under an earlier one.
constexpr std::string_view first_version_with_completion_tokens = "2024-09";

/// Empty unless it is the whole query, since any other part might be a key.
std::string api_version_in(const std::string& url) {
  const std::size_t start = url.find(api_version_query);
  if (start == std::string::npos) return "";
  const std::string version = url.substr(start + api_version_query.size());
  const bool is_plain = std::ranges::all_of(
      version, [](unsigned char byte) { return std::isalnum(byte) != 0 || byte == '-'; });
  return is_plain ? version : "";
}

}  // namespace

ChatAddress::ChatAddress(const std::string& url) : api_version_(api_version_in(url)) {
  const std::size_t query = api_version_.empty() ? url.size() : url.find(api_version_query);
  const std::string base = url.substr(0, query);
  const bool has_path = url_path(base) != "/";
  route_ = trimmed(base, "/");
  if (!route_.ends_with("/chat/completions"))
    route_ += has_path ? "/chat/completions" : "/v1/chat/completions";
  origin_ = url_origin(route_);
  path_ = url_path(route_);
  route_ += url.substr(query);
}

bool ChatAddress::is_openai() const {
  const bool is_regional =
      origin_.starts_with("https://") && origin_.ends_with(".api.openai.com:443");
  return is_regional || origin_ == "https://api.openai.com:443";
}

bool ChatAddress::owns_openai_key() const {
  if (is_openai()) return true;
  const char* base = std::getenv("OPENAI_BASE_URL");
  if (base == nullptr) return false;
  try {
    // A gateway may pass each of its paths on to another service.
    const ChatAddress named{std::string(trimmed(base))};
    return named.origin_ == origin_ && named.path_ == path_;
  } catch (const Error&) {
    return false;
  }
}

bool ChatAddress::counts_completion_tokens() const {
  if (!api_version_.empty()) return api_version_ >= first_version_with_completion_tokens;
  return is_openai() || origin_.ends_with(".openai.azure.com:443");
}

ServerKey chat_key(const std::vector<std::string>& urls, const std::string& named,
                   std::string_view option) {
  const bool is_theirs = std::ranges::all_of(
      urls, [](const std::string& url) { return ChatAddress(url).owns_openai_key(); });
  return server_key(named, is_theirs ? "OPENAI_API_KEY" : "", option);
}

}  // namespace rollmark
