#include "environment/tools/tool_session.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <nlohmann/json.hpp>

#include "base/deadline.h"
#include "base/fail.h"
#include "base/strings.h"
#include "base/workers.h"
#include "environment/tools/schema.h"

namespace rollmark {
namespace {

/// Runs a tool's or a host's own code. Whatever it throws becomes an Error that names it.
auto guarded(const std::string& name, const std::stop_token& stop, const auto& work) {
  std::string cause = "it threw something that is no std::exception";
  try {
    return work();
  } catch (const std::exception& error) {
    cause = error.what();
  } catch (...) {  // NOLINT(bugprone-empty-catch): reported below.
  }
  throw_if_stopped(stop);
  fail(ErrorCode::system, "{} is broken: {}", name, cause);
}

auto guarded(const OfferedTool& tool, const std::stop_token& stop, const auto& work) {
  return guarded("the tool " + tool.name(), stop, work);
}

/// A host that runs past its time has a state that no one knows, so its rollout fails.
auto in_time(const Host& host, const char* action, const std::stop_token& stop, const auto& work) {
  const Deadline deadline(host.limits.seconds, stop);
  return guarded(host.name, stop, [&] {
    try {
      auto result = work(deadline.token());
      if (!deadline.token().stop_requested()) return result;
    } catch (...) {
      if (!deadline.token().stop_requested()) throw;
    }
    fail(ErrorCode::system, "{} timed out after {} s", action, host.limits.seconds);
  });
}

std::optional<double> checked(std::optional<double> reward) {
  if (!std::isfinite(reward.value_or(0)))
    fail(ErrorCode::system, "a reward is not a finite number");
  return reward;
}

ToolResult call_in_time(const OfferedTool& tool, const std::stop_token& stop, const auto& call) {
  const auto place = tool.take_place(stop);
  const Deadline deadline(tool.limits().seconds, stop);
  try {
    ToolResult result = call(deadline.token());
    if (!deadline.token().stop_requested()) return result;
  } catch (...) {
    if (!deadline.token().stop_requested()) throw;
  }
  throw_if_stopped(stop);
  return {.text = fmt::format("Error: the call timed out after {} s.", tool.limits().seconds),
          .status = CallStatus::timeout};
}

/// Keeps both ends, since a result or a traceback comes last.
ToolAnswer within_limit(ToolResult result, std::size_t limit) {
  // Bytes that are no UTF-8 grow when they are replaced.
  if (!is_utf8(result.text)) result.text = parse_json(dump_json(result.text));
  std::string& text = result.text;
  if (text.size() <= limit) return {.result = std::move(result)};
  constexpr std::size_t room_for_mark = 40;
  std::size_t from = (limit - room_for_mark) / 2;
  std::size_t to = text.size() - from;
  while (continues_character(text[from])) --from;
  while (continues_character(text[to])) ++to;
  text.replace(from, to - from, fmt::format("\n[... {} bytes truncated ...]\n", to - from));
  return {.result = std::move(result), .truncated = true};
}

ToolAnswer refusal(CallStatus status, std::string_view reason) {
  return {.result = {.text = fmt::format("Error: {}.", reason), .status = status}};
}

}  // namespace

ToolSession::ToolSession(const Toolbox& toolbox, std::stop_token stop)
    : toolbox_(toolbox), stop_(std::move(stop)) {}

ToolSession::~ToolSession() { release_all(); }

void ToolSession::create(const std::string& problem_id, int sample, const Json& kwargs) {
  for (const OfferedTool& tool : toolbox_.tools()) {
    ToolContext& context = contexts_.emplace_back(problem_id, sample);
    if (kwargs.contains(tool.name())) context.kwargs = dump_json(kwargs[tool.name()]);
  }
  create_tools();
}

void ToolSession::create_tools() {
  for (const OfferedTool& tool : toolbox_.tools()) {
    throw_if_stopped(stop_);
    const ToolContext& context = contexts_[instances_.size()];
    instances_.push_back(guarded(tool, stop_, [&]() -> std::unique_ptr<ToolInstance> {
      if (tool.host()) return nullptr;
      std::unique_ptr<ToolInstance> instance = tool.tool()->create(context, stop_);
      if (!instance) fail(ErrorCode::system, "it created no instance");
      return instance;
    }));
  }
}

void ToolSession::open_hosts(const Json& columns) {
  for (const Host& host : toolbox_.hosts()) {
    Hosted& hosted = hosted_.emplace_back(host.places.take(stop_), nullptr);
    guarded(host.name, stop_, [&] {
      hosted.instance = host.factory->create(stop_);
      if (!hosted.instance) fail(ErrorCode::system, "it created no instance");
    });
  }
  if (!toolbox_.has_environment()) return;
  const Host& host = toolbox_.hosts()[0];
  std::string text = in_time(host, "reset", stop_, [&](const std::stop_token& stop) {
    return hosted_[0].instance->reset(dump_json(columns), stop);
  });
  opening_ = within_limit({std::move(text)}, host.limits.output_bytes).result.text;
}

std::unique_ptr<Episode> ToolSession::fork() const {
  auto twin = std::make_unique<ToolSession>(toolbox_, stop_);
  twin->contexts_ = contexts_;
  twin->create_tools();
  for (std::size_t i = 0; i < hosted_.size(); ++i) {
    auto copy = in_time(toolbox_.hosts()[i], "copying", stop_, [&](const std::stop_token& stop) {
      std::unique_ptr<EnvironmentInstance> instance = hosted_[i].instance->copy(stop);
      if (!instance) fail(ErrorCode::system, "it gave no copy");
      return instance;
    });
    twin->hosted_.push_back({nullptr, std::move(copy)});
  }
  return twin;
}

EnvironmentStep ToolSession::respond(const std::string& text) {
  const Host& host = toolbox_.hosts().at(0);
  EnvironmentStep step = in_time(host, "a step", stop_, [&](const std::stop_token& stop) {
    EnvironmentStep given = hosted_[0].instance->respond(text, stop);
    checked(given.reward);
    return given;
  });
  if (step.reply) step.reply = within_limit({*step.reply}, host.limits.output_bytes).result.text;
  return step;
}

bool ToolSession::is_hosted(const ToolCall& call) const {
  const auto tool = std::ranges::find(toolbox_.tools(), call.name, &OfferedTool::name);
  return tool != toolbox_.tools().end() && tool->host();
}

std::vector<ToolAnswer> ToolSession::answer(std::span<const ToolCall> calls) {
  std::vector<ToolAnswer> answers(calls.size());
  if (std::ranges::any_of(calls, [this](const ToolCall& call) { return is_hosted(call); })) {
    bool is_over = false;
    for (std::size_t i = 0; i < calls.size(); ++i) {
      answers[i] =
          is_over ? refusal(CallStatus::error, "the episode is over") : answer(calls[i], stop_);
      is_over |= answers[i].result.done;
    }
    return answers;
  }
  InnerStop abandon(stop_);
  for_each_index(calls.size(), most_calls, abandon,
                 [&](std::size_t i) { answers[i] = answer(calls[i], abandon.get_token()); });
  return answers;
}

ToolAnswer ToolSession::answer(const ToolCall& call, const std::stop_token& stop) const {
  if (!call.fault.empty())
    return refusal(CallStatus::malformed, "the tool call cannot be read: " + call.fault);
  const auto& tools = toolbox_.tools();
  const auto tool = std::ranges::find(tools, call.name, &OfferedTool::name);
  if (tool == tools.end()) {
    return refusal(CallStatus::unknown_tool,
                   fmt::format("unknown tool \"{}\". The tools are: {}", call.name,
                               fmt::join(toolbox_.names(), ", ")));
  }
  if (const std::string reason = tool->checker().validate_arguments(call.arguments);
      !reason.empty())
    return refusal(CallStatus::bad_arguments, reason);

  const auto run = [&](const std::stop_token& deadline) {
    ToolResult result =
        tool->host() ? hosted_[*tool->host()].instance->call(call.name, call.arguments, deadline)
                     : instances_[tool - tools.begin()]->call(call.arguments, deadline);
    checked(result.reward);
    return result;
  };
  const bool is_environments = toolbox_.has_environment() && tool->host() == 0;
  ToolResult result = is_environments
                          ? in_time(toolbox_.hosts()[0], "a call", stop, run)
                          : guarded(*tool, stop, [&] { return call_in_time(*tool, stop, run); });
  return within_limit(std::move(result), tool->limits().output_bytes);
}

void ToolSession::finish(ToolUse& use) {
  std::map<std::string, std::optional<double>> rewards;
  for (std::size_t i = 0; i < instances_.size(); ++i) {
    const OfferedTool& tool = toolbox_.tools()[i];
    rewards[tool.name()] = std::nullopt;
    if (!instances_[i]) continue;
    const Deadline deadline(tool.limits().seconds, stop_);
    rewards[tool.name()] = guarded(tool, stop_, [&] {
      const std::optional<double> given = instances_[i]->reward(deadline.token());
      if (deadline.token().stop_requested()) fail(ErrorCode::system, "its reward timed out");
      return checked(given);
    });
  }
  std::optional<double> final_reward;
  if (toolbox_.has_environment()) {
    final_reward = in_time(toolbox_.hosts()[0], "its reward", stop_, [&](const auto& stop) {
      return checked(hosted_[0].instance->reward(stop));
    });
  }
  if (const std::exception_ptr failure = release_all()) std::rethrow_exception(failure);
  use.rewards = std::move(rewards);
  use.final_reward = final_reward;
}

/// At once, so that a tool that hangs does not keep the others from being released.
std::exception_ptr ToolSession::release_all() noexcept {
  std::vector<std::future<void>> releases;
  releases.reserve(instances_.size());
  for (std::size_t i = 0; i < instances_.size(); ++i) {
    if (!instances_[i]) continue;
    releases.push_back(std::async(
        [this, i] { guarded(toolbox_.tools()[i], {}, [&] { instances_[i]->release(); }); }));
  }
  std::exception_ptr failure;
  for (std::future<void>& release : releases) {
    try {
      release.get();
    } catch (...) {
      failure = std::current_exception();
    }
  }
  instances_.clear();
  hosted_.clear();
  return failure;
}

}  // namespace rollmark
