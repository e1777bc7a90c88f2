#include "hub/hub_file.h"

#include <fstream>
#include <thread>

#include "base/fail.h"
#include "base/machine.h"
#include "base/strings.h"
#include "hub/download.h"
#include "hub/hub_cache.h"
#include "remote/retrying.h"

namespace rollmark {
namespace {

constexpr int most_redirects = 10;
constexpr int most_look_ups = 4;
constexpr double reply_seconds = 30;

std::string hub_token() {
  if (!variable_or("HF_HUB_DISABLE_IMPLICIT_TOKEN", "").empty()) return "";
  if (std::string token = key_from_environment("HF_TOKEN", false); !token.empty()) return token;
  const std::filesystem::path stored = variable_or("HF_TOKEN_PATH", hub_home() / "token");
  std::string token;
  std::ifstream(stored) >> token;
  return token;
}

/// A header that becomes a file's name in the cache. Empty if it is missing, or is no such name.
std::string name_in(const HttpReply& reply, const std::string& header) {
  std::string_view name = reply.header(header);
  consume(name, "W/");
  name = trimmed(name, "\"");
  return name.starts_with('.') || name.find('/') != std::string_view::npos ? "" : std::string(name);
}

bool is_relative(std::string_view location) {
  return !location.empty() && !location.starts_with("http") && !location.starts_with("//");
}

std::string resolved(const std::string& url, std::string_view relative) {
  std::string base =
      relative.starts_with('/') ? url_origin(url) : url.substr(0, url.rfind('/') + 1);
  return base.append(relative);
}

HubFile::Listing present_in(const HttpReply& reply) {
  // A redirect to the storage tells of the file in headers of its own.
  const std::string linked_etag = name_in(reply, "x-linked-etag");
  std::string_view size = reply.header("x-linked-size");
  if (size.empty() && reply.status == 200) size = reply.header("content-length");
  HubFile::Listing listing{.status = HubFile::Status::present,
                           .commit = name_in(reply, "x-repo-commit"),
                           .etag = linked_etag.empty() ? name_in(reply, "etag") : linked_etag,
                           .size = parse_number<std::uint64_t>(size)};
  if (listing.commit.empty() || listing.etag.empty())
    fail(ErrorCode::system, "the reply has no commit or no ETag");
  return listing;
}

}  // namespace

HubFile::HubFile(std::string model, std::string file, std::stop_token stop)
    : model_(std::move(model)), file_(std::move(file)), stop_(std::move(stop)) {}

HttpRequest hub_request(const std::string& path) {
  const std::string endpoint = variable_or("HF_ENDPOINT", "https://huggingface.co");
  HttpRequest request{.url = fmt::format("{}/{}", trimmed(endpoint, "/"), path),
                      .headers = {"Accept-Encoding: identity"},
                      .body = "",
                      .timeout_seconds = 0};
  if (const std::string token = hub_token(); !token.empty())
    request.headers.push_back("Authorization: Bearer " + token);
  return request;
}

HttpRequest HubFile::request_for(const std::string& revision) const {
  return hub_request(
      fmt::format("{}/resolve/{}/{}", model_, replaced(revision, "/", "%2F"), escaped_path(file_)));
}

// Follows only redirects within the hub, which a renamed model has.
HttpReply HubFile::head(const std::string& revision) const {
  HttpRequest request = request_for(revision);
  request.timeout_seconds = reply_seconds;
  request.is_head = true;
  HttpConnection connection;
  for (int tries = 0, redirects = 0; redirects < most_redirects;) {
    HttpReply reply = connection.send(request, stop_);
    if (reply.status != 200 && may_pass(reply) && !reply.timed_out && ++tries < most_look_ups) {
      std::this_thread::sleep_until(in_seconds(back_off(tries, 0.1, 1)));
    } else if (reply.status / 100 == 3 && is_relative(reply.header("location"))) {
      request.url = resolved(request.url, reply.header("location"));
      ++redirects;
    } else {
      return reply;
    }
  }
  fail(ErrorCode::system, "the hub redirects too often");
}

// The request is not conditional: a file that has not changed may still have a new commit.
HubFile::Listing HubFile::look_up(const std::string& revision) const {
  const HttpReply reply = head(revision);
  if (reply.status == 200 || reply.status / 100 == 3) return present_in(reply);
  if (reply.status == 404) return {Status::absent, name_in(reply, "x-repo-commit")};
  if (reply.status == 401 || reply.status == 403) return {Status::denied};
  refuse_reply(reply);
}

}  // namespace rollmark
