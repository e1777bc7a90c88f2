#include "commands/checked_problems.h"

#include "base/fail.h"
#include "base/strings.h"
#include "io/columns.h"
#include "options/options.h"

namespace rollmark {

CheckedProblems::CheckedProblems(const RunConfig& config, RowLayout layout,
                                 const std::stop_token& stop)
    : coverage_(Coverage(with_auto_by_default(config).rewards)),
      problems_(
          config.data, layout, step_separator_of(config),
          [&](const Json& columns, const std::string& place) {
            coverage_.add(columns, reference_among(columns), place);
            has_sources_ = has_sources_ || !source_of(columns, config.data).empty();
          },
          stop) {
  const std::string& missing = problems_.missing_references();
  if (!missing.empty() && !config.data.reference_field.empty())
    throw Error(ErrorCode::input, missing);
  if (!has_sources_ && !config.data.source_field.empty()) {
    fail(ErrorCode::input, "No row has a column \"{}\". Name another with --source-field.",
         excerpt(config.data.source_field));
  }
  // Labels come from a reward, so it cannot be left out.
  if (layout.has_labels && config.rewards.empty() && !coverage_.covers_any() && !missing.empty())
    throw Error(ErrorCode::input, missing);
  if (coverage_.covers_any() || !config.rewards.empty()) coverage_.refuse_gaps();
}

RunConfig CheckedProblems::with_default_reward(RunConfig config,
                                               const ModelSource::Note& note) const {
  if (!config.rewards.empty()) return config;
  if (!coverage_.covers_any()) {
    note("No --reward given and no references: rollouts stay unscored.");
    return config;
  }
  config.rewards = {coverage_.uses_only_first_part() ? "math" : "auto"};
  note(fmt::format("No --reward given: using {}. For no reward, give --reward none.",
                   config.rewards[0]));
  return config;
}

void CheckedProblems::check(const RunConfig& config, const RewardSet& rewards,
                            const std::stop_token& stop) const {
  if (config.rewards.empty()) return;
  if (rewards.needs().reads_tools && !problems_.layout().has_tools)
    fail(ErrorCode::usage, "--reward env needs an environment or an agent. Give --env or --agent.");
  if (config.n == 1) refuse_pairs(rewards);
  if (rewards.needs().reference == Need::required && !problems_.missing_references().empty())
    throw Error(ErrorCode::input, problems_.missing_references());
  rewards.prepare(coverage_, stop);
}

}  // namespace rollmark
