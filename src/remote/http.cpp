#include "remote/http.h"

#include <curl/curl.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/fail.h"
#include "base/machine.h"
#include "base/strings.h"

namespace rollmark {
namespace {

constexpr std::size_t most_reply_bytes = 64 << 20;
constexpr long most_connections = 16384;

std::size_t take_bytes(char* bytes, std::size_t /*one*/, std::size_t count, void* into) {
  auto& body = *static_cast<std::string*>(into);
  if (body.size() + count > most_reply_bytes) return 0;
  body.append(bytes, count);
  return count;
}

using HeaderList = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

HeaderList header_list(const std::vector<std::string>& headers) {
  // Otherwise a large body waits for a reply that many servers never send.
  curl_slist* list = curl_slist_append(nullptr, "Expect:");
  for (const std::string& header : headers) list = curl_slist_append(list, header.c_str());
  return {list, curl_slist_free_all};
}

using UrlParts = std::unique_ptr<CURLU, void (*)(CURLU*)>;

UrlParts parts_of(const std::string& url) {
  UrlParts parts(curl_url(), curl_url_cleanup);
  curl_url_set(parts.get(), CURLUPART_URL, url.c_str(), 0);
  return parts;
}

std::optional<std::string> url_part(CURLU* url, CURLUPart part, unsigned int flags = 0) {
  char* text = nullptr;
  if (curl_url_get(url, part, &text, flags) != CURLUE_OK) return std::nullopt;
  const std::unique_ptr<char, void (*)(void*)> owner(text, curl_free);
  return text;
}

/// libcurl's own default is a file of the prefix that it was built with.
std::string certificates() {
  // Other systems have theirs in the folder that is searched too.
  const std::string red_hats = "/etc/pki/tls/certs/ca-bundle.crt";
  static const std::string usual =
      std::filesystem::exists(red_hats) ? red_hats : bundled_file("cacert.pem");
  return variable_or("SSL_CERT_FILE", usual);
}

}  // namespace

void set_usual_options(void* curl) {
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "rollmark");
  curl_easy_setopt(curl, CURLOPT_CAPATH, variable_or("SSL_CERT_DIR", "/etc/ssl/certs").c_str());
  if (const std::string file = certificates(); !file.empty())
    curl_easy_setopt(curl, CURLOPT_CAINFO, file.c_str());
}

class HttpTransfers::Transfer {
 public:
  Transfer(CURLM* pool, HttpRequest request, Id number)
      : id(number),
        pool_(pool),
        body_(std::move(request.body)),
        on_bytes_(std::move(request.on_bytes)),
        keeps_headers_(request.is_head || on_bytes_ || !request.method.empty()),
        headers_(header_list(request.headers)) {
    CURL* curl = handle_.get();
    if (curl == nullptr) fail(ErrorCode::system, "libcurl cannot start.");
    curl_easy_setopt(curl, CURLOPT_PRIVATE, this);
    set_usual_options(curl);
    curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers_.get());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body_.data());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body_.size()));
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(1000 * request.timeout_seconds));
    // A host that vanishes closes nothing, and a request may be allowed many minutes.
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 30L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPIDLE, 15L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPINTVL, 5L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &received_);
    curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, request.needs_new_connection ? 1L : 0L);
    if (body_.empty()) curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);
    if (request.is_head) curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    if (!request.method.empty())
      curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
    if (on_bytes_) make_download(curl);
    curl_multi_add_handle(pool, curl);
  }

  ~Transfer() { curl_multi_remove_handle(pool_, handle_.get()); }

  HttpReply reply(CURLcode code) {
    if (code == CURLE_WRITE_ERROR)
      return {.body = fmt::format("its reply is over {} MiB", most_reply_bytes >> 20)};
    if (code != CURLE_OK) {
      return {
          .body = curl_easy_strerror(code),
          .timed_out = code == CURLE_OPERATION_TIMEDOUT,
          .is_unreachable = code == CURLE_COULDNT_CONNECT || code == CURLE_COULDNT_RESOLVE_HOST};
    }
    long status = 0;
    curl_off_t retry_seconds = 0;
    curl_easy_getinfo(handle_.get(), CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(handle_.get(), CURLINFO_RETRY_AFTER, &retry_seconds);
    return {.status = static_cast<int>(status),
            .body = std::move(received_),
            .retry_seconds = static_cast<double>(retry_seconds),
            .headers = reply_headers()};
  }

  const Id id;

 private:
  // libcurl sends the Authorization header on to no other host.
  void make_download(CURL* curl) {
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_REDIR_PROTOCOLS_STR, "http,https");
    // HTTP/2 would put the parts of a file on one connection.
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 1L << 19);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, pass_bytes_on);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, this);
  }

  static std::size_t pass_bytes_on(char* bytes, std::size_t /*one*/, std::size_t count, void* to) {
    const auto& transfer = *static_cast<Transfer*>(to);
    long status = 0;
    curl_easy_getinfo(transfer.handle_.get(), CURLINFO_RESPONSE_CODE, &status);
    transfer.on_bytes_(status, {bytes, count});
    return count;
  }

  std::map<std::string, std::string> reply_headers() const {
    std::map<std::string, std::string> headers;
    if (!keeps_headers_) return headers;
    curl_header* next = nullptr;
    while ((next = curl_easy_nextheader(handle_.get(), CURLH_HEADER, -1, next)) != nullptr)
      headers[lowered(next->name)] = next->value;
    return headers;
  }

  CURLM* pool_;
  std::string body_;
  decltype(HttpRequest::on_bytes) on_bytes_;
  bool keeps_headers_;
  HeaderList headers_;
  std::string received_;
  std::unique_ptr<void, void (*)(void*)> handle_{curl_easy_init(), curl_easy_cleanup};
};

HttpTransfers::HttpTransfers()
    : pool_(curl_multi_init(), [](void* pool) { curl_multi_cleanup(pool); }) {
  if (!pool_) fail(ErrorCode::system, "libcurl cannot start.");
  curl_multi_setopt(pool_.get(), CURLMOPT_MAXCONNECTS, most_connections);
}

HttpTransfers::~HttpTransfers() = default;

HttpTransfers::Id HttpTransfers::start(HttpRequest request) {
  const Id id = next_id_++;
  transfers_.emplace(id, std::make_unique<Transfer>(pool_.get(), std::move(request), id));
  return id;
}

void HttpTransfers::cancel(Id id) { transfers_.erase(id); }

std::vector<std::pair<HttpTransfers::Id, HttpReply>> HttpTransfers::wait(double seconds) {
  int count = 0;
  curl_multi_poll(pool_.get(), nullptr, 0, static_cast<int>(std::ceil(1000 * seconds)), nullptr);
  if (const CURLMcode code = curl_multi_perform(pool_.get(), &count); code != CURLM_OK)
    fail(ErrorCode::system, "libcurl failed: {}.", curl_multi_strerror(code));
  std::vector<std::pair<Id, HttpReply>> ended;
  while (const CURLMsg* message = curl_multi_info_read(pool_.get(), &count)) {
    Transfer* transfer = nullptr;
    curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
    ended.emplace_back(transfer->id, transfer->reply(message->data.result));
    transfers_.erase(ended.back().first);
  }
  return ended;
}

void HttpTransfers::wake() { curl_multi_wakeup(pool_.get()); }

HttpReply HttpConnection::send(const HttpRequest& request, const std::stop_token& stop) {
  const std::stop_callback wake(stop, [this] { transfers_.wake(); });
  const HttpTransfers::Id id = transfers_.start(request);
  while (true) {
    auto ended = transfers_.wait(/*seconds=*/1);
    if (stop.stop_requested()) transfers_.cancel(id);
    throw_if_stopped(stop);
    if (!ended.empty()) return std::move(ended[0].second);
  }
}

HttpRequest json_request(std::string url, std::string body, const std::string& key,
                         double timeout_seconds) {
  HttpRequest request{.url = std::move(url),
                      .headers = {"Content-Type: application/json"},
                      .body = std::move(body),
                      .timeout_seconds = timeout_seconds};
  if (key.empty()) return request;
  // Azure takes only an Entra ID token, which is a JWT, as a bearer token.
  const bool is_azure_key =
      request.url.find(api_version_query) != std::string::npos && !key.starts_with("eyJ");
  request.headers.push_back((is_azure_key ? "api-key: " : "Authorization: Bearer ") + key);
  return request;
}

std::string url_path(const std::string& url) {
  const UrlParts parts = parts_of(url);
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

std::string url_origin(const std::string& url) {
  const UrlParts parts = parts_of(url);
  const auto part = [&](CURLUPart which) {
    return lowered(url_part(parts.get(), which, CURLU_DEFAULT_PORT).value_or(""));
  };
  return fmt::format("{}://{}:{}", part(CURLUPART_SCHEME), part(CURLUPART_HOST),
                     part(CURLUPART_PORT));
}

std::string escaped_path(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> text(curl_easy_escape(nullptr, path.c_str(), 0),
                                                    curl_free);
  return replaced(text.get(), "%2F", "/");
}

std::string key_from_environment(const std::string& variable, bool is_required,
                                 std::string_view option) {
  std::string key(trimmed(variable_or(variable.c_str(), "")));
  if (is_required && key.empty()) {
    fail(ErrorCode::usage, "the variable that {} names is not set. Export the key under that name.",
         option);
  }
  if (std::ranges::any_of(key, [](unsigned char byte) { return byte < ' '; })) {
    fail(ErrorCode::usage, "the key in the environment has a line break or a control character.");
  }
  return key;
}

ServerKey server_key(const std::string& named, const std::string& usual, std::string_view option) {
  const std::string& variable = named.empty() ? usual : named;
  std::string key = variable.empty() ? "" : key_from_environment(variable, !named.empty(), option);
  if (!key.empty()) return {std::move(key), fmt::format("Check the key in {}.", variable)};
  const std::string place =
      usual.empty() ? "Export it, and" : fmt::format("Export it as {}, or", usual);
  return {"", fmt::format("No key was sent. {} name its variable with {}.", place, option)};
}

}  // namespace rollmark
