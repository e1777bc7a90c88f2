#include "options/options.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "engine/embedded_engine.h"
#include "remote/chat_fields.h"
#include "rollout/sampling.h"
#include "strategy/kinds.h"
#include "text/steps.h"

namespace rollmark {

std::string Option::flag() const { return key == "data" ? "DATA" : "--" + replaced(key, "_", "-"); }

bool Option::applies_to(std::string_view command) const {
  return std::ranges::count(commands, command) > 0;
}

void validate(const RunConfig& config) {
  for (const Option& option : run_options()) {
    if (option.check) option.check(config);
  }
  strategy_of(config).check(config);
  // The public engine takes these without a config, so they have checks of their own.
  validate(config.engine);
  validate(config.sampling);
}

const Option& nearest_option(std::string_view key) {
  const std::string plain = lowered(excerpt(key));
  const auto distance = [&](const Option& option) { return edit_distance(plain, option.key); };
  return *std::ranges::min_element(run_options(), {}, distance);
}

Json config_to_json(const RunConfig& config, std::string_view command) {
  Json values;
  for (const Option& option : run_options()) {
    const bool is_stored = command == "score"
                               ? option.applies_to("score") || option.key == "n"
                               : option.applies_to("run") || option.group == "Labels";
    if (is_stored) values[option.key] = option.get(config);
  }
  return values;
}

RunConfig config_from_json(const Json& values, RunConfig config) {
  const bool is_chat = values.contains("server_kind") && values["server_kind"] == "openai";
  for (const auto& [key, value] : values.items()) {
    const Option& option = nearest_option(key);
    if (option.key != key) {
      fail(ErrorCode::usage, R"(unknown key "{}". Did you mean "{}"?)", excerpt(key), option.key);
    }
    // So run.json records a field that was not sent.
    if (is_chat && value.is_null() && is_optional_chat_field(key)) continue;
    at_place(key, [&] { option.set(config, value); });
  }
  return config;
}

std::string step_separator_of(const RunConfig& config) {
  return config.step_separator ? with_newlines(*config.step_separator) : std::string(blank_line);
}

RowLayout layout_of(const RunConfig& config, bool labels) {
  const bool has_row_reader = config.environment.is_set() || config.agent.is_set();
  const StrategyKind& strategy = strategy_of(config, labels);
  return {.has_ids = config.server.kind != ServerKind::openai,
          .has_tools = !config.tools.specs.empty() || !config.tools.own.empty() || has_row_reader,
          .has_guide = !labels && !config.search.guide.empty(),
          .has_labels = labels,
          .has_step_values = strategy.verdicts == VerdictUse::step_values,
          .has_rounds = strategy.verdicts == VerdictUse::rounds,
          .has_row_reader = has_row_reader,
          .has_parts = config.agent.is_set()};
}

}  // namespace rollmark
