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

std::shared_ptr<Tool> make_tool(Spec& spec, const std::stop_token& stop) {
  if (is_url(spec)) return make_http_tool(spec, stop);
  if (spec.kind == "calculator" && spec.model.empty()) return make_calculator(spec);
  if (spec.kind == "python" && spec.model.empty()) return make_python_tool(spec, stop);
  fail(ErrorCode::usage,
       "there is no such tool. Give calculator, python, an address as http://HOST:PORT, or an MCP "
       "server as mcp:URL or mcp:COMMAND.");
}

std::shared_ptr<EnvironmentFactory> make_factory(const EnvironmentOptions& options,
                                                 const std::stop_token& stop) {
  if (options.own) return options.own;
  Spec spec(options.spec);
  if (spec.kind == "openenv") return make_openenv(spec, stop);
  if (spec.kind == "function") {
    fail(ErrorCode::usage,
         "a Python class needs the rollmark that pip installs. Run python -m rollmark.");
  }
  fail(ErrorCode::usage, "there is no such environment. Give FILE.py:CLASS or openenv:URL.");
}

ToolLimits checked(const ToolLimits& limits, const std::string& name) {
  if (limits.output_bytes < least_output || limits.output_bytes > most_output) {
    fail(ErrorCode::usage, "the limit on the output of {} must be from {}B to {}MiB.", name,
         least_output, most_output >> 20);
  }
  const bool has_time = limits.seconds >= least_seconds && limits.seconds <= most_seconds;
  if (!has_time || limits.concurrency < 1) {
    fail(ErrorCode::usage, "{} needs a time limit from {} to {} s, and a concurrency of 1 or more.",
         name, least_seconds, most_seconds);
  }
  return limits;
}

}  // namespace

ToolLimits take_limits(Spec& spec, const ToolLimits& defaults) {
  return {.seconds = spec.take_number("timeout", defaults.seconds, least_seconds, most_seconds),
          .output_bytes = spec.take_size("max_output", defaults.output_bytes),
          .concurrency = spec.take_count("concurrency", defaults.concurrency, 1, most_concurrency)};
}

Host::Host(std::shared_ptr<EnvironmentFactory> made, std::string shown_as)
    : factory(std::move(made)),
      name(std::move(shown_as)),
      limits(checked(factory->limits(), name)),
      places(limits.concurrency) {}

OfferedTool::OfferedTool(std::shared_ptr<Tool> tool)
    : OfferedTool(tool->schema(), tool->limits(), 0) {
  tool_ = std::move(tool);
  host_.reset();
}

OfferedTool::OfferedTool(const std::string& schema, const ToolLimits& limits, std::size_t host)
    : host_(host),
      schema_(std::make_shared<const Json>(read_schema(schema))),
      name_((*schema_)["function"]["name"]),
      checker_(at_place("the tool " + excerpt(name_),
                        [this] {
                          return ArgumentChecker(
                              (*schema_)["function"].value("parameters", Json::object()));
                        })),
      limits_(checked(limits, name_)),
      places_(limits.concurrency) {}

Toolbox::Toolbox(const ToolOptions& options, const std::stop_token& stop,
                 const EnvironmentOptions& environment)
    : has_environment_(environment.is_set()) {
  if (options.specs.size() + options.own.size() > most_tools)
    fail(ErrorCode::usage, "A run may have {} tools. Remove some.", most_tools);
  if (has_environment_)
    at_place("--env", [&] { add_host(make_factory(environment, stop), "the environment"); });
  for (const std::string& text : options.specs) {
    // An address may hold something secret, until it has been checked.
    const std::string head = text.substr(0, text.find_first_of(",:"));
    at_place("--tool " + excerpt(head), [&] { add(text, stop); });
  }
  for (const std::shared_ptr<Tool>& tool : options.own) {
    if (!tool) fail(ErrorCode::usage, "A tool is a null pointer. Remove it.");
    tools_.emplace_back(tool);
    check_latest();
  }
}

void Toolbox::add(const std::string& text, const std::stop_token& stop) {
  Spec spec(text);
  if (spec.kind == "mcp") {
    add_host(make_mcp_tools(spec, stop), "the MCP server");
    return;
  }
  tools_.emplace_back(make_tool(spec, stop));
  check_latest();
}

void Toolbox::add_host(std::shared_ptr<EnvironmentFactory> factory, std::string name) {
  const Host& host = hosts_.emplace_back(std::move(factory), std::move(name));
  for (const std::string& schema : host.factory->tools()) {
    tools_.emplace_back(schema, host.limits, hosts_.size() - 1);
    check_latest();
  }
}

void Toolbox::check_latest() const {
  const std::string& name = tools_.back().name();
  if (std::ranges::count(tools_, name, &OfferedTool::name) > 1)
    fail(ErrorCode::usage, "two tools are named \"{}\". Remove or rename one.", excerpt(name));
  if (tools_.size() > most_tools)
    fail(ErrorCode::usage, "A run may have {} tools. Remove some.", most_tools);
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
  if (text.empty()) return text;
  Spec spec(text);
  if (is_url(spec)) {
    spec.kind = "(any address)";
    spec.model.clear();
  }
  if (spec.kind == "openenv" || (spec.kind == "mcp" && spec.model.starts_with("http")))
    spec.model.clear();
  return spec.without({"concurrency", "key_env", "bwrap"});
}

}  // namespace rollmark
