#include "run_folder/summary_json.h"

#include <nlohmann/json.hpp>

#include "rollout/names.h"

namespace rollmark {
namespace {

Json cost_to_json(const Cost& cost) {
  return {{"requested", cost.requested},
          {"computed", cost.computed},
          {"generated", cost.generated},
          {"seconds", cost.seconds}};
}

Json tools_to_json(const ToolSummary& tools) {
  Json statuses = Json::object();
  for (const std::string_view name : names_of(CallStatus{})) statuses[name] = 0;
  std::int64_t calls = 0;
  for (const auto& [status, count] : tools.calls) {
    statuses[name_of(status)] = count;
    calls += count;
  }
  return {{"turns", tools.turns},
          {"calls", calls},
          {"statuses", statuses},
          {"truncated", tools.truncated}};
}

Json estimate_to_json(const std::optional<Estimate>& estimate) {
  if (!estimate) return nullptr;
  return {{"value", estimate->value}, {"low", estimate->low}, {"high", estimate->high}};
}

Json selection_to_json(const std::vector<Selection>& selection) {
  Json by_k = Json::object();
  for (const Selection& rules : selection) {
    by_k[std::to_string(rules.k)] = {{"best_score", estimate_to_json(rules.best_score)},
                                     {"weighted_vote", estimate_to_json(rules.weighted_vote)},
                                     {"majority_vote", estimate_to_json(rules.majority_vote)},
                                     {"pass", estimate_to_json(rules.pass)}};
  }
  return by_k;
}

/// Of a Summary or a SourceSummary.
Json accuracy_to_json(const auto& summary) {
  Json pass_at_k = Json::object();
  for (const auto& [k, chance] : summary.pass_at_k) pass_at_k[std::to_string(k)] = chance;
  Json fields = {{"problems", summary.problems},
                 {"rollouts", summary.rollouts},
                 {"failed", summary.failed},
                 {"mean_reward", number_or_null(summary.mean_reward)},
                 {"pass_at_k", pass_at_k},
                 {"majority_vote", number_or_null(summary.majority_vote)},
                 {"selection", selection_to_json(summary.selection)}};
  if (summary.settled_vote) fields["settled_vote"] = estimate_to_json(summary.settled_vote);
  return fields;
}

}  // namespace

Json summary_to_json(const Summary& summary) {
  Json fields = accuracy_to_json(summary);
  for (const auto& [source, own] : summary.by_source)
    fields["by_source"][source] = accuracy_to_json(own);
  if (summary.drawn) fields["drawn"] = *summary.drawn;
  fields["finish_reasons"] = summary.finish_reasons;
  fields["cost"] = {{"policy", cost_to_json(summary.policy)},
                    {"guide", cost_to_json(summary.guide)}};
  if (summary.tools) fields["tools"] = tools_to_json(*summary.tools);
  if (summary.labels)
    fields["labels"] = {{"steps", summary.labels->steps}, {"right", summary.labels->right}};
  return fields;
}

}  // namespace rollmark
