#include "server/session_routes.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "commands/report.h"
#include "io/rollout_row.h"
#include "report/page.h"
#include "rollout/conversation_state.h"
#include "rollout/messages.h"

namespace rollmark::server {
namespace {

const Trajectory& first_part_of(const Trajectory& episode) {
  return episode.part == 0 ? episode : episode.other_parts.at(0);
}

/// Up to the assistant's first message, with which a problem's prompt must not end.
Json prompt_of(const Trajectory& episode) {
  std::span<const Message> prompt = prompt_messages(first_part_of(episode));
  while (prompt.size() > 1 && prompt.back().role == "assistant")
    prompt = prompt.first(prompt.size() - 1);
  return messages_to_json(prompt);
}

}  // namespace

SessionRoutes::SessionRoutes(const Service& service, Allowance& queue, Metrics& metrics,
                             const std::stop_token& stop)
    : service_(service), queue_(queue), metrics_(metrics) {
  if (!service.config().out.empty())
    folder_.emplace(service.config().out, service.manifest_of_sessions(stop));
}

std::map<std::string, Route> SessionRoutes::by_path() {
  const auto models = [this](const Call&) {
    const agent::Model model = service_.model_for_agents();
    return agent::list_models(model.name, model.max_context);
  };
  const std::string session(session_prefix);
  std::map<std::string, Route> routes{
      {session + "/finish", {true, std::bind_front(&SessionRoutes::finish, this)}}};
  for (const std::string& prefix : {std::string(), session}) {
    routes[prefix + "/v1/chat/completions"] = {
        true, std::bind_front(&SessionRoutes::complete, this, agent::Api::chat)};
    routes[prefix + "/v1/completions"] = {
        true, std::bind_front(&SessionRoutes::complete, this, agent::Api::completions)};
    routes[prefix + "/v1/models"] = {false, models};
  }
  return routes;
}

void SessionRoutes::close(const ModelSource::Note& note) const {
  if (!folder_ || folder_->is_empty()) return;
  write_or_warn([this] { report_run(folder_->path(), service_.tokenizer(), {}); }, note);
}

SessionRoutes::SessionPointer SessionRoutes::new_session() const {
  auto session =
      std::make_shared<agent::AgentSession>(service_.model_for_agents(), service_.new_stream());
  session->model.on_sampled = [&metrics = metrics_](std::int64_t count) {
    metrics.generated_tokens += count;
  };
  return session;
}

void SessionRoutes::drop_idle() {
  const auto now = Clock::now();
  if (now - last_sweep_ < std::chrono::milliseconds(100)) return;
  last_sweep_ = now;
  const std::chrono::duration<double> most(service_.config().serve.session_idle_seconds);
  std::erase_if(sessions_, [&](const auto& item) {
    return item.second.session.use_count() == 1 && now - item.second.last_use > most;
  });
}

SessionRoutes::SessionPointer SessionRoutes::use(const std::string& id, bool opens) {
  const std::lock_guard lock(mutex_);
  drop_idle();
  if (!sessions_.contains(id)) {
    if (!opens) return nullptr;
    if (std::cmp_greater_equal(sessions_.size(), service_.config().serve.max_sessions))
      throw Refusal(429, "Too many sessions are open. Finish some, or raise --max-sessions.");
    sessions_[id] = {new_session(), Clock::now()};
  }
  Entry& entry = sessions_.at(id);
  if (entry.is_finishing) throw Refusal(409, "The session is being finished.");
  entry.is_finishing = !opens;
  return {entry.session.get(), [this, id, held = entry.session, opens](agent::AgentSession*) {
            const std::lock_guard leaving(mutex_);
            const auto own = sessions_.find(id);
            if (own == sessions_.end() || own->second.session != held) return;
            own->second.last_use = Clock::now();
            if (!opens) own->second.is_finishing = false;
            // Refused requests must not take up places. The map and this request hold it.
            if (held.use_count() == 2 && held->recording.is_empty()) sessions_.erase(own);
          }};
}

Answer SessionRoutes::complete(agent::Api api, const Call& call) {
  agent::Request request = read_request(api, object_of(call), service_.model_for_agents().sampling);
  const ServeOptions& limits = service_.config().serve;
  const std::int64_t responses = request.n * std::ssize(request.prompts);
  if (const int most = std::min(limits.max_batch, limits.max_queue); responses > most)
    throw Refusal(413, fmt::format("The request has {} responses, and the limit is {}. Split it.",
                                   responses, most));
  auto share = std::make_shared<Allowance::Share>(queue_);
  if (!share->take(responses))
    throw Refusal(429, "The queue is full. Try again soon, or raise --max-queue.");
  const SessionPointer session = call.session.empty() ? new_session() : use(call.session, true);
  return agent::complete(std::move(request), session, call.stop, std::move(share));
}

/// The session stays open if this fails, so that nothing is lost.
Answer SessionRoutes::finish(const Call& call) {
  const SessionPointer session = use(call.session, false);
  if (!session) {
    throw Refusal(
        404,
        fmt::format("There is no session \"{}\". It is finished, got no reply, or was idle for "
                    "longer than --session-idle.",
                    excerpt(call.session)));
  }
  const Json rows = rows_of(call.session, *session, call);
  session->closing.request_stop();
  const std::lock_guard lock(mutex_);
  sessions_.erase(call.session);
  return {dump_json({{"rows", rows}})};
}

Json SessionRoutes::rows_of(const std::string& id, const agent::AgentSession& session,
                            const Call& call) {
  Json columns = trimmed(call.body).empty() ? Json::object() : object_of(call);
  std::optional<Trajectory> episode = session.recording.episode();
  if (!episode) return Json::array();
  episode->tool_use.value().final_reward = agent::reward_in(columns);
  columns.erase("reward");
  columns.update({{"id", id}, {"prompt", prompt_of(*episode)}});
  const auto [row, group] = service_.finish_episode(columns, std::move(*episode), call.stop);
  columns = *row.columns;
  if (folder_) columns["id"] = folder_->claim_id(id);
  std::vector<Json> rows = to_rows(columns, group, session_layout);
  if (folder_) folder_->add(columns, group, rows);
  ++metrics_.rollouts;
  if (group.trajectories[0].failed()) ++metrics_.failed_rollouts;
  return rows;
}

}  // namespace rollmark::server
