#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace rollmark {

struct HttpRequest {
  std::string url;
  std::vector<std::string> headers;
  /// Empty for a GET.
  std::string body;
  /// 0: none.
  double timeout_seconds;
  /// A connection that was kept may have been closed since.
  bool needs_new_connection = false;
  bool is_head = false;
  /// In place of GET or POST. Such a reply has its headers.
  std::string method{};
  /// Makes it a download: it follows redirects, and this gets the body in pieces. Must not throw.
  std::function<void(long status, std::string_view bytes)> on_bytes{};
};

struct HttpReply {
  /// 0 if no whole reply came. The body then says why.
  int status = 0;
  std::string body;
  /// From `Retry-After`, or 0.
  double retry_seconds = 0;
  bool timed_out = false;
  /// Nothing listens there, or the host is unknown.
  bool is_unreachable = false;
  /// With the status 0: trying again will not help.
  bool is_lasting = false;
  /// What the user can do about a failure, if that is known.
  std::string advice{};
  /// Of a HEAD or a download, by their names in lower case.
  std::map<std::string, std::string> headers{};

  std::string_view header(const std::string& name) const {
    return headers.contains(name) ? std::string_view(headers.at(name)) : "";
  }
};

/// Any number of requests at once. It keeps connections open between them. Only a download follows
/// redirects. For one thread at a time.
class HttpTransfers {
 public:
  using Id = std::uint64_t;

  HttpTransfers();
  ~HttpTransfers();

  Id start(HttpRequest request);
  void cancel(Id id);
  /// Works on the requests for at most this long, and gives those that have ended, if any.
  std::vector<std::pair<Id, HttpReply>> wait(double seconds);
  /// Ends a wait. Any thread may call it.
  void wake();

 private:
  class Transfer;

  std::unique_ptr<void, void (*)(void*)> pool_;
  std::map<Id, std::unique_ptr<Transfer>> transfers_;
  Id next_id_ = 0;
};

/// One request at a time.
class HttpConnection {
 public:
  /// Throws only if it is stopped.
  HttpReply send(const HttpRequest& request, const std::stop_token& stop);

 private:
  HttpTransfers transfers_;
};

/// Gives a handle of libcurl our name and the certificates.
void set_usual_options(void* curl);

/// Marks an address as Azure's.
inline constexpr std::string_view api_version_query = "?api-version=";

/// A POST of this JSON text, or a GET if that is empty. A key is sent as a bearer token, or to
/// Azure as `api-key`.
HttpRequest json_request(std::string url, std::string body, const std::string& key,
                         double timeout_seconds);

/// The path of an http or https address. Throws for any other, and for one that holds a password
/// or a query, since an address is shown in messages and stored with a run.
std::string url_path(const std::string& url);

/// `scheme://host:port` of a valid address, in lower case.
std::string url_origin(const std::string& url);

/// A file's path as a part of an address.
std::string escaped_path(const std::string& path);

/// The key in an environment variable, fit for a header. Empty if it is unset and not required.
std::string key_from_environment(const std::string& variable, bool is_required,
                                 std::string_view option = "key_env");

struct ServerKey {
  /// Sent unless it is empty. It appears in no message.
  std::string value;
  /// For a server that turns the client away.
  std::string advice;
};

/// From the variable that the user has `named` with `option`, or else from the `usual` one. Each
/// may be empty.
ServerKey server_key(const std::string& named, const std::string& usual, std::string_view option);

}  // namespace rollmark
