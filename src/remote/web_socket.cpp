#include "remote/web_socket.h"

#include <curl/curl.h>
#include <poll.h>

#include <array>
#include <utility>

#include "base/fail.h"
#include "remote/http.h"

namespace rollmark {
namespace {

constexpr std::size_t most_message_bytes = 64 << 20;

int is_stopped(void* stop, curl_off_t /*a*/, curl_off_t /*b*/, curl_off_t /*c*/, curl_off_t /*d*/) {
  return static_cast<const std::stop_token*>(stop)->stop_requested() ? 1 : 0;
}

[[noreturn]] void refuse_loss(CURLcode code) {
  fail(ErrorCode::system, "the connection is lost ({})", curl_easy_strerror(code));
}

}  // namespace

WebSocket::WebSocket(const std::string& url, const std::string& key, const std::stop_token& stop)
    : curl_(curl_easy_init(), curl_easy_cleanup) {
  CURL* curl = curl_.get();
  if (curl == nullptr) fail(ErrorCode::system, "libcurl cannot start.");
  set_usual_options(curl);
  curl_easy_setopt(curl, CURLOPT_URL, ("ws" + url.substr(4)).c_str());
  constexpr long only_handshake = 2;
  curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, only_handshake);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, 30L);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_stopped);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &stop);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  if (!key.empty()) {
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, key.c_str());
  }
  const CURLcode code = curl_easy_perform(curl);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 1L);
  throw_if_stopped(stop);
  if (code != CURLE_OK) {
    fail(ErrorCode::system, "{} opens no WebSocket ({}). Check that the server runs.", url,
         curl_easy_strerror(code));
  }
}

void WebSocket::await(short event, const std::stop_token& stop) const {
  curl_socket_t socket = CURL_SOCKET_BAD;
  curl_easy_getinfo(curl_.get(), CURLINFO_ACTIVESOCKET, &socket);
  pollfd wanted{.fd = socket, .events = event, .revents = 0};
  poll(&wanted, 1, 50);
  throw_if_stopped(stop);
}

void WebSocket::send(std::string_view text, const std::stop_token& stop) {
  while (!text.empty()) {
    std::size_t sent = 0;
    const CURLcode code =
        curl_ws_send(curl_.get(), text.data(), text.size(), &sent, 0, CURLWS_TEXT);
    if (code != CURLE_OK && code != CURLE_AGAIN) refuse_loss(code);
    text.remove_prefix(sent);
    if (code == CURLE_AGAIN) await(POLLOUT, stop);
  }
}

bool WebSocket::read_some() {
  std::array<char, 16 << 10> buffer{};
  std::size_t size = 0;
  const curl_ws_frame* frame = nullptr;
  const CURLcode code = curl_ws_recv(curl_.get(), buffer.data(), buffer.size(), &size, &frame);
  if (code == CURLE_AGAIN) return false;
  if (code != CURLE_OK) refuse_loss(code);
  if ((frame->flags & CURLWS_CLOSE) != 0) refuse_loss(CURLE_GOT_NOTHING);
  if ((frame->flags & (CURLWS_PING | CURLWS_PONG)) != 0) return true;
  unread_.append(buffer.data(), size);
  if (unread_.size() > most_message_bytes)
    fail(ErrorCode::capacity, "its message is over {} MiB", most_message_bytes >> 20);
  is_whole_ = frame->bytesleft == 0 && (frame->flags & CURLWS_CONT) == 0;
  return true;
}

std::string WebSocket::receive(const std::stop_token& stop) {
  while (!is_whole_) {
    if (!read_some()) await(POLLIN, stop);
  }
  is_whole_ = false;
  return std::exchange(unread_, "");
}

void WebSocket::keep_alive() {
  while (!is_whole_ && read_some()) {
  }
  // libcurl sends a pong only along with a later frame.
  std::size_t sent = 0;
  curl_ws_send(curl_.get(), "", 0, &sent, 0, CURLWS_PONG);
}

}  // namespace rollmark
