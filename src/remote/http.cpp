#include "remote/http.h"

#include <curl/curl.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "core/fail.h"
#include "core/strings.h"

namespace rollmark {
namespace {

constexpr std::size_t most_reply_bytes = 64 << 20;

std::size_t take_bytes(char* bytes, std::size_t /*one*/, std::size_t count, void* into) {
  auto& body = *static_cast<std::string*>(into);
  if (body.size() + count > most_reply_bytes) return 0;
  body.append(bytes, count);
  return count;
}

CURLcode transfer(CURLM* pool, CURL* curl, const std::stop_token& stop) {
  const std::stop_callback wake(stop, [pool] { curl_multi_wakeup(pool); });
  curl_multi_add_handle(pool, curl);
  int running = 1;
  while (curl_multi_perform(pool, &running) == CURLM_OK && running > 0 && !stop.stop_requested())
    curl_multi_poll(pool, nullptr, 0, /*timeout_ms=*/1000, nullptr);
  int queued = 0;
  const CURLMsg* done = curl_multi_info_read(pool, &queued);
  const CURLcode code = done == nullptr ? CURLE_FAILED_INIT : done->data.result;
  curl_multi_remove_handle(pool, curl);
  return code;
}

auto header_list(const std::vector<std::string>& headers) {
  // Otherwise a large body waits for a reply that many servers never send.
  curl_slist* list = curl_slist_append(nullptr, "Expect:");
  for (const std::string& header : headers) list = curl_slist_append(list, header.c_str());
  return std::unique_ptr<curl_slist, void (*)(curl_slist*)>(list, curl_slist_free_all);
}

std::optional<std::string> url_part(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  if (curl_url_get(url, part, &text, 0) != CURLUE_OK) return std::nullopt;
  const std::unique_ptr<char, void (*)(void*)> owner(text, curl_free);
  return text;
}

}  // namespace

HttpConnection::HttpConnection()
    : pool_(curl_multi_init(), [](void* pool) { curl_multi_cleanup(pool); }),
      handle_(curl_easy_init(), curl_easy_cleanup) {
  CURL* curl = handle_.get();
  if (curl == nullptr || !pool_) fail(ErrorCode::system, "libcurl cannot start.");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_bytes);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "rollmark");
  curl_easy_setopt(curl, CURLOPT_CAPATH, "/etc/ssl/certs");
  if (const char* file = std::getenv("SSL_CERT_FILE")) curl_easy_setopt(curl, CURLOPT_CAINFO, file);
}

HttpReply HttpConnection::send(const HttpRequest& request, const std::stop_token& stop) {
  CURL* curl = handle_.get();
  HttpReply reply;
  const auto headers = header_list(request.headers);
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
  curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(1000 * request.timeout_seconds));
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply.body);
  if (request.body.empty()) curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);
  const CURLcode code = transfer(pool_.get(), curl, stop);
  throw_if_stopped(stop);
  if (code == CURLE_WRITE_ERROR)
    return {.body = fmt::format("its reply is over {} MiB", most_reply_bytes >> 20)};
  if (code != CURLE_OK)
    return {.body = curl_easy_strerror(code), .timed_out = code == CURLE_OPERATION_TIMEDOUT};

  long status = 0;
  curl_off_t retry_seconds = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_seconds);
  reply.status = static_cast<int>(status);
  reply.retry_seconds = static_cast<double>(retry_seconds);
  return reply;
}

std::string url_path(const std::string& url) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parts(curl_url(), curl_url_cleanup);
  curl_url_set(parts.get(), CURLUPART_URL, url.c_str(), 0);
  const auto scheme = url_part(parts.get(), CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") {
    fail(ErrorCode::usage, "the server's address is not valid. Write it as http://HOST:PORT/v1.");
  }
  for (const CURLUPart part : {CURLUPART_USER, CURLUPART_QUERY, CURLUPART_FRAGMENT}) {
    if (!url_part(parts.get(), part)) continue;
    fail(ErrorCode::usage,
         "the server's address has a user name or a query. Remove it, and give any key in the "
         "environment.");
  }
  return url_part(parts.get(), CURLUPART_PATH).value_or("/");
}

std::string key_from_environment(const std::string& variable, bool is_required) {
  const char* value = std::getenv(variable.c_str());
  std::string key(trimmed(value == nullptr ? "" : value));
  if (is_required && key.empty()) {
    fail(ErrorCode::usage,
         "the variable that key_env names is not set. Export the key under that name.");
  }
  if (std::ranges::any_of(key, [](unsigned char byte) { return byte < ' '; })) {
    fail(ErrorCode::usage, "the key in the environment has a line break or a control character.");
  }
  return key;
}

}  // namespace rollmark
