#include "server/server.h"

#include "listener/listener.h"
#include "options/options.h"
#include "server/gate.h"
#include "server/routes.h"
#include "server/session_routes.h"

namespace rollmark::server {

void serve(const RunConfig& config, const std::function<void(const std::string&)>& note,
           const std::function<void(const std::string&)>& on_listening,
           const std::stop_token& stop) {
  validate(config);
  std::string token = read_token(config.serve);
  const Service service(config, note, stop);
  Metrics metrics;
  Routes routes(service, metrics);
  SessionRoutes sessions(service, routes.queue(), metrics, stop);
  std::map<std::string, Route> all = routes.by_path();
  all.merge(sessions.by_path());
  Listener listener({.options = service.config().serve,
                     .token = std::move(token),
                     .routes = std::move(all),
                     .note = note,
                     .on_reply = std::bind_front(&Metrics::add_request, &metrics)},
                    stop);
  on_listening(listener.address());
  listener.listen();
  sessions.close(note);
}

}  // namespace rollmark::server
