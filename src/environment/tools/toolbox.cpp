#include "environment/tools/toolbox.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "environment/tools/kinds.h"
#include "environment/tools/schema.h"

namespace rollmark {
namespace {

constexpr std::size_t most_tools = 128;
constexpr double least_seconds = 0.001;
constexpr double most_seconds = 86'400;
constexpr std::size_t least_output = 64;
constexpr std::size_t most_output = 1 << 20;
constexpr int most_concurrency = 4096;

bool is_url(const Spec& spec) { return spec.kind == "http" || spec.kind == "https"; }

std::shared_ptr<Tool> make_tool(const std::string& text, const std::stop_token& stop) {
  Spec spec(text);
  if (is_url(spec)) return make_http_tool(spec, stop);
  if (spec.kind == "calculator" && spec.model.empty()) return make_calculator(spec);
  if (spec.kind == "python" && spec.model.empty()) return make_python_tool(spec, stop);
  fail(ErrorCode::usage,
       "there is no such tool. Give calculator, python, or an address as http://HOST:PORT.");
}

}  // namespace

ToolLimits take_limits(Spec& spec, const ToolLimits& defaults) {
  return {.seconds = spec.take_number("timeout", defaults.seconds, least_seconds, most_seconds),
          .output_bytes = spec.take_size("max_output", defaults.output_bytes),
          .concurrency = spec.take_count("concurrency", defaults.concurrency, 1, most_concurrency)};
}

OfferedTool::OfferedTool(std::shared_ptr<Tool> tool)
    : tool_(std::move(tool)),
      schema_(std::make_shared<const Json>(read_schema(tool_->schema()))),
      name_((*schema_)["function"]["name"]),
      checker_(at_place("the tool " + excerpt(name_),
                        [this] {
                          return ArgumentChecker(
                              (*schema_)["function"].value("parameters", Json::object()));
                        })),
      limits_(tool_->limits()) {
  if (limits_.output_bytes < least_output || limits_.output_bytes > most_output) {
    fail(ErrorCode::usage, "the limit on the output of {} must be from {}B to {}MiB.", name_,
         least_output, most_output >> 20);
  }
  const bool has_time = limits_.seconds >= least_seconds && limits_.seconds <= most_seconds;
  if (!has_time || limits_.concurrency < 1) {
    fail(ErrorCode::usage, "{} needs a time limit from {} to {} s, and a concurrency of 1 or more.",
         name_, least_seconds, most_seconds);
  }
}

std::shared_ptr<void> OfferedTool::take_place(const std::stop_token& stop) const {
  std::unique_lock lock(mutex_);
  if (!has_room_.wait(lock, stop, [this] { return running_ < limits_.concurrency; }))
    throw_if_stopped(stop);
  ++running_;
  lock.unlock();
  return {nullptr, [this](void* /*nothing*/) {
            const std::lock_guard leaving(mutex_);
            --running_;
            has_room_.notify_all();
          }};
}

Toolbox::Toolbox(const ToolOptions& options, const std::stop_token& stop) {
  if (options.specs.size() + options.own.size() > most_tools)
    fail(ErrorCode::usage, "A run may have {} tools. Remove some.", most_tools);
  for (const std::string& text : options.specs) {
    // An address may hold something secret, until it has been checked.
    const std::string head = text.substr(0, text.find_first_of(",:"));
    at_place("--tool " + excerpt(head), [&] { add(make_tool(text, stop)); });
  }
  for (const std::shared_ptr<Tool>& tool : options.own) add(tool);
}

void Toolbox::add(std::shared_ptr<Tool> tool) {
  if (!tool) fail(ErrorCode::usage, "A tool is a null pointer. Remove it.");
  const std::string& name = tools_.emplace_back(std::move(tool)).name();
  if (std::ranges::count(tools_, name, &OfferedTool::name) > 1)
    fail(ErrorCode::usage, "two tools are named \"{}\". Remove or rename one.", excerpt(name));
}

std::vector<std::string> Toolbox::names() const {
  std::vector<std::string> names(tools_.size());
  std::ranges::transform(tools_, names.begin(), &OfferedTool::name);
  return names;
}

std::string Toolbox::schemas() const {
  Json list;
  for (const OfferedTool& tool : tools_) list.push_back(tool.schema());
  return list.is_null() ? "" : dump_json(list);
}

std::string shaping_part_of_tool(const std::string& text) {
  Spec spec(text);
  if (is_url(spec)) {
    spec.kind = "(any address)";
    spec.model.clear();
  }
  return spec.without({"concurrency", "key_env", "bwrap"});
}

}  // namespace rollmark
