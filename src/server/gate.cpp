#include "server/gate.h"

#include <arpa/inet.h>

#include "base/fail.h"
#include "base/strings.h"
#include "remote/http.h"

namespace rollmark::server {
namespace {

bool is_loopback(const std::string& host) {
  in_addr short_address{};
  in6_addr long_address{};
  if (inet_pton(AF_INET, host.c_str(), &short_address) == 1)
    return ntohl(short_address.s_addr) >> 24 == IN_LOOPBACKNET;
  if (inet_pton(AF_INET6, host.c_str(), &long_address) == 1)
    return IN6_IS_ADDR_LOOPBACK(&long_address);
  return lowered(host) == "localhost";
}

}  // namespace

std::string read_token(const ServeOptions& options) {
  const bool is_named = options.token_variable != ServeOptions().token_variable;
  std::string token = key_from_environment(options.token_variable, is_named, "--token-env");
  if (!token.empty() || is_loopback(options.host)) return token;
  fail(ErrorCode::usage,
       "--host \"{}\" is not loopback, so it needs a token. Export one as {}, and have clients "
       "send it as a bearer token.",
       options.host, options.token_variable);
}

}  // namespace rollmark::server
