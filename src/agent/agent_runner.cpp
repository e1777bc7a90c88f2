#include "agent/agent_runner.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "base/deadline.h"
#include "base/fail.h"
#include "base/machine.h"
#include "base/strings.h"
#include "sandbox/shell_command.h"

namespace rollmark::agent {
namespace {

using server::Answer;
using server::Call;

std::string new_session_id() {
  std::random_device device;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", device(), device(), device(), device());
}

/// A command gives its reward as a last line such as {"reward": 1}. One that seems to have tried
/// and cannot be read must not get 0.
std::optional<double> reward_printed(std::string_view output) {
  output = trimmed(output);
  const std::string_view line = output.substr(output.rfind('\n') + 1);
  if (line.starts_with('{') && Json::accept(line)) {
    const Json object = parse_json(line);
    if (object.contains("reward")) return reward_in(object);
  }
  const auto tries = [](std::string_view text) {
    text = trimmed(text);
    const bool is_field = text.starts_with("\"reward\":");
    const bool names_it =
        text.find("\"reward\":") != text.npos || text.find("'reward':") != text.npos;
    return is_field || (names_it && text.ends_with('}'));
  };
  const bool is_cut = line.size() >= ShellCommand::kept_bytes && line.ends_with('}');
  if (!is_cut && std::ranges::none_of(split(output, '\n'), tries)) return std::nullopt;
  fail(ErrorCode::system,
       "its reward cannot be read. Print it last, as one line of JSON below 1 MiB. It ended with: "
       "{}",
       excerpt(line, 200));
}

std::optional<double> run_command(const std::string& line, const std::string& row,
                                  const std::string& url, const std::stop_token& stop) {
  const std::vector<std::string> variables{"OPENAI_BASE_URL=" + url, "OPENAI_API_BASE=" + url,
                                           "OPENAI_API_KEY=rollmark"};
  ShellCommand command(line, variables, sealed_file(row + '\n'));
  while (!command.has_ended(/*within_seconds=*/0.05)) throw_if_stopped(stop);
  if (command.status() == 0) return reward_printed(command.last_output());
  fail(ErrorCode::system, "it ended with the status {}. It wrote: {}", command.status(),
       command.last_errors());
}

/// A failed rollout keeps the part with its last turn.
Trajectory as_played(std::optional<Trajectory> episode, std::optional<double> reward,
                     const std::string& failure) {
  Trajectory rollout = std::move(episode).value_or(Trajectory());
  if (!rollout.tool_use) rollout.tool_use.emplace();
  if (failure.empty()) {
    rollout.tool_use->final_reward = reward;
    return rollout;
  }
  rollout.part = 0;
  rollout.other_parts.clear();
  rollout.state = RolloutState::failed;
  rollout.finish_reason = FinishReason::error;
  rollout.error = failure;
  return rollout;
}

}  // namespace

struct AgentRunner::Play : AgentSession {
  using AgentSession::AgentSession;

  std::mutex mutex;
  std::optional<double> posted_reward;
  std::exception_ptr job_failure;
};

std::optional<double> reward_in(const Json& object) {
  const Json given = object.value("reward", Json());
  if (given.is_boolean()) return given == true ? 1 : 0;
  if (given.is_null()) return std::nullopt;
  if (!given.is_string() && number_of(given)) return number_of(given);
  fail(ErrorCode::input, "the reward is {}. Give a number.", excerpt(dump_json(given)));
}

int agents_at_once(const AgentOptions& options) {
  return options.concurrency.value_or(options.function ? 1024 : std::max(32, 2 * cores_allowed()));
}

AgentRunner::AgentRunner(AgentOptions options)
    : options_(std::move(options)),
      places_(agents_at_once(options_)),
      listener_({.options = {.port = 0}, .token = "", .routes = routes()}, draining_.get_token()),
      thread_([this] {
        try {
          listener_.listen();
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the agents will say why.
        }
      }) {}

AgentRunner::~AgentRunner() { draining_.request_stop(); }

std::map<std::string, server::Route> AgentRunner::routes() {
  const auto completing = [this](Api api) {
    return [this, api](const Call& call) {
      const std::shared_ptr<Play> play = play_for(call);
      return complete(read_request(api, object_of(call), play->model.sampling), play, call.stop);
    };
  };
  const auto models = [this](const Call& call) {
    const std::shared_ptr<Play> play = play_for(call);
    return list_models(play->model.name, play->model.max_context);
  };
  const auto finish = [this](const Call& call) {
    const std::shared_ptr<Play> play = play_for(call);
    const std::lock_guard lock(play->mutex);
    if (!call.body.empty()) play->posted_reward = reward_in(object_of(call));
    return Answer{"{}"};
  };
  const std::string prefix(server::session_prefix);
  return {{prefix + "/v1/chat/completions", {true, completing(Api::chat)}},
          {prefix + "/v1/completions", {true, completing(Api::completions)}},
          {prefix + "/v1/models", {false, models}},
          {prefix + "/finish", {true, finish}}};
}

std::shared_ptr<AgentRunner::Play> AgentRunner::play_for(const Call& call) {
  const std::lock_guard lock(mutex_);
  const auto found = plays_.find(call.session);
  if (found == plays_.end()) throw server::Refusal(404, "That rollout has ended.");
  return found->second;
}

std::optional<double> AgentRunner::run_agent(const std::string& row, const std::string& id,
                                             const std::stop_token& stop) const {
  const std::string url = fmt::format("{}/sessions/{}/v1", listener_.address(), id);
  const Deadline deadline(options_.timeout_seconds, stop);
  try {
    const std::optional<double> reward =
        options_.function ? options_.function(row, url, deadline.token())
                          : run_command(options_.command, row, url, deadline.token());
    if (!std::isfinite(reward.value_or(0)))
      fail(ErrorCode::system, "its reward is not a finite number");
    if (!deadline.token().stop_requested()) return reward;
  } catch (const std::exception& error) {
    if (!deadline.token().stop_requested())
      fail(ErrorCode::system, "the agent failed: {}", error.what());
  }
  fail(ErrorCode::system, "the agent timed out after {} s. Raise --agent-timeout.",
       options_.timeout_seconds);
}

Trajectory AgentRunner::play(const std::string& row, const Model& model, std::uint64_t stream,
                             const std::stop_token& stop) {
  const auto place = places_.take(stop);
  Play play(model, stream);
  play.is_rollout = true;
  play.on_job_failure = [&play](std::exception_ptr failure) {
    const std::lock_guard lock(play.mutex);
    play.job_failure = std::move(failure);
  };
  std::promise<void> let_go;
  std::future<void> requests_ended = let_go.get_future();
  const std::string id = new_session_id();
  std::unique_lock lock(mutex_);
  plays_[id] = {&play, [let_go = std::move(let_go)](Play*) mutable { let_go.set_value(); }};
  lock.unlock();

  std::optional<double> reward;
  std::string failure;
  try {
    reward = run_agent(row, id, stop);
  } catch (const std::exception& error) {
    failure = error.what();
  }
  lock.lock();
  plays_.erase(id);
  lock.unlock();
  play.closing.request_stop();
  requests_ended.wait();
  throw_if_stopped(stop);
  // An agent that never got its answer has no fair reward, whatever it made of that.
  if (play.job_failure) std::rethrow_exception(play.job_failure);

  std::optional<Trajectory> episode = play.recording.episode();
  if (!episode && failure.empty())
    failure = "the agent got no reply from the model. Have it call the address that it is given.";
  return as_played(std::move(episode), reward ? reward : play.posted_reward, failure);
}

}  // namespace rollmark::agent
