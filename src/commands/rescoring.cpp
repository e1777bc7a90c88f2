#include "commands/rescoring.h"

#include <nlohmann/json.hpp>

#include "base/ordered_work.h"
#include "io/rollout_row.h"
#include "io/step_columns.h"
#include "io/verdicts.h"
#include "text/rendered_prompt.h"

namespace rollmark {
namespace {

RolloutGroup group_of(const std::vector<Json>& rows, RowLayout layout) {
  RolloutGroup group;
  for (const Json& row : rows) {
    add_row(row, layout, group);
    Trajectory& trajectory = group.trajectories.back();
    trajectory.steps = stored_steps(row, trajectory.response);
  }
  return group;
}

/// The other fields stay as they were stored, since a group holds only some of them.
GroupLines with_verdicts(std::vector<Json> rows, const ProblemRow& problem,
                         const RolloutGroup& group, RowLayout layout) {
  const std::vector<Json> scored = to_rows(*problem.columns, group, layout);
  std::vector<const char*> fields{
      final_response_field, starts_in_reasoning_field, "reward", "scores", correct_field,
      "advantage"};
  if (layout.has_labels) fields.insert(fields.end(), {"labels", "soft_labels"});
  GroupLines lines{.rollouts = "",
                   .has_failure = std::ranges::any_of(group.trajectories, &Trajectory::failed)};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (const char* field : fields) {
      if (scored[i].contains(field)) rows[i][field] = scored[i][field];
    }
    lines.rollouts += dump_json(rows[i]) + '\n';
  }
  return lines;
}

bool is_stale(const Staleness& stale, const RewardSet::Part& part, const Group& group) {
  // In version 1, every reward read the whole response.
  const bool is_split = std::ranges::any_of(
      group.trajectories, [](const Trajectory& one) { return one.final_response.has_value(); });
  // It also took a rendered prompt for one message.
  const std::vector<Message>& prompt = group.problem.messages;
  const bool is_rendered =
      prompt.size() == 1 && without_rendering(prompt)[0].content != prompt[0].content;
  return part.traits.changed_in > stale.version ||
         (part.kind == "function" && stale.functions.contains(part.model)) ||
         (stale.version == 1 && (is_rendered || (part.traits.reads_final_text && is_split)));
}

}  // namespace

void rescore_log(RolloutLog& log, const ProblemSet& problems, const GroupMaker& maker,
                 const RunConfig& config, const Staleness& stale, const std::stop_token& stop) {
  const RowLayout layout = problems.layout();
  log.rewrite([&](const GroupLog::Append& append) {
    std::size_t next = 0;
    const auto next_problem = [&]() -> Work {
      if (next == problems.size()) return nullptr;
      return [&, index = next++](const std::stop_token& abandon) -> Delivery {
        std::vector<Json> rows = log.read_rows(index);
        if (rows.empty()) return [] {};
        std::ranges::for_each(rows, rename_later_fields);
        const ProblemRow problem = maker.with_prompt_text(problems.at(index));
        const RolloutGroup group = maker.rescore(config, problem, group_of(rows, layout),
                                                 std::bind_front(is_stale, stale), abandon);
        const bool is_short = strategy_of(config, layout.has_labels).adds_samples &&
                              std::ssize(group.trajectories) < config.n;
        return
            [&, index, is_short, lines = with_verdicts(std::move(rows), problem, group, layout)] {
              append(index, lines.rollouts, lines.has_failure || is_short);
            };
      };
    };
    const std::size_t threads = std::min(problems_in_flight(config, layout), problems.size());
    work_in_order(static_cast<int>(threads), next_problem, stop);
  });
}

}  // namespace rollmark
