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

/// Runs a tool's own code. Whatever it throws becomes an Error that names the tool.
auto guarded(const OfferedTool& tool, const std::stop_token& stop, const auto& work) {
  std::string cause = "it threw something that is no std::exception";
  try {
    return work();
  } catch (const std::exception& error) {
    cause = error.what();
  } catch (...) {  // NOLINT(bugprone-empty-catch): reported below.
  }
  throw_if_stopped(stop);
  fail(ErrorCode::system, "the tool {} is broken: {}", tool.name(), cause);
}

std::optional<double> checked(std::optional<double> reward) {
  if (!std::isfinite(reward.value_or(0)))
    fail(ErrorCode::system, "a reward is not a finite number");
  return reward;
}

ToolResult call_in_time(const OfferedTool& tool, ToolInstance& instance,
                        const std::string& arguments, const std::stop_token& stop) {
  const auto place = tool.take_place(stop);
  const Deadline deadline(tool.limits().seconds, stop);
  try {
    ToolResult result = instance.call(arguments, deadline.token());
    checked(result.reward);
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
  instances_.reserve(toolbox_.tools().size());
  for (const OfferedTool& tool : toolbox_.tools()) {
    throw_if_stopped(stop_);
    ToolContext context{.problem_id = problem_id, .sample = sample};
    if (kwargs.contains(tool.name())) context.kwargs = dump_json(kwargs[tool.name()]);
    instances_.push_back(guarded(tool, stop_, [&] {
      std::unique_ptr<ToolInstance> instance = tool.tool().create(context, stop_);
      if (!instance) fail(ErrorCode::system, "it created no instance");
      return instance;
    }));
  }
}

std::vector<ToolAnswer> ToolSession::answer(std::span<const ToolCall> calls) {
  std::vector<ToolAnswer> answers(calls.size());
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

  ToolInstance& instance = *instances_[tool - tools.begin()];
  const auto run = [&] { return call_in_time(*tool, instance, call.arguments, stop); };
  return within_limit(guarded(*tool, stop, run), tool->limits().output_bytes);
}

std::map<std::string, std::optional<double>> ToolSession::finish() {
  std::map<std::string, std::optional<double>> rewards;
  for (std::size_t i = 0; i < instances_.size(); ++i) {
    const OfferedTool& tool = toolbox_.tools()[i];
    const Deadline deadline(tool.limits().seconds, stop_);
    rewards[tool.name()] = guarded(tool, stop_, [&] {
      const std::optional<double> given = instances_[i]->reward(deadline.token());
      if (deadline.token().stop_requested()) fail(ErrorCode::system, "its reward timed out");
      return checked(given);
    });
  }
  if (const std::exception_ptr failure = release_all()) std::rethrow_exception(failure);
  return rewards;
}

/// At once, so that a tool that hangs does not keep the others from being released.
std::exception_ptr ToolSession::release_all() noexcept {
  std::vector<std::future<void>> releases;
  releases.reserve(instances_.size());
  for (std::size_t i = 0; i < instances_.size(); ++i) {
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
  return failure;
}

}  // namespace rollmark
