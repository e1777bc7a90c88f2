#include "commands/audit.h"

#include <chrono>
#include <nlohmann/json.hpp>
#include <numeric>

#include "audit/audit.h"
#include "base/fail.h"
#include "base/seeds.h"
#include "commands/score.h"
#include "io/conversation.h"
#include "io/response_set.h"
#include "io/rollout_row.h"
#include "io/scored_row.h"
#include "session/session.h"

namespace rollmark {
namespace {

std::vector<std::size_t> drawn_problems(std::size_t count, const RunConfig& config) {
  std::vector<std::size_t> places(count);
  std::iota(places.begin(), places.end(), 0);
  std::ranges::sort(places, {}, [&](std::size_t place) { return child_seed(config.seed, place); });
  places.resize(std::min<std::size_t>(count, config.audit.problems));
  std::ranges::sort(places);
  return places;
}

AuditCase case_of(const ResponseSet::Rows& given, const DataOptions& data,
                  const RewardSet& rewards) {
  Group read = group_for(given.rows[0], data, {.prompt = Need::optional});
  for (const auto& row : given.rows) {
    if (is_last_part(*row))
      read.trajectories.push_back(response_row(row, data, rewards.needs()).trajectories[0]);
  }
  AuditCase one = audit_case(std::move(read), data, grades_by_letter(rewards), given.place);
  if (rewards.needs().prompt == Need::required && one.blank.problem.messages.empty())
    fail_for_missing(*given.rows[0], Meaning::prompt, data.prompt_field);
  return one;
}

std::vector<AuditCase> read_cases(const RunConfig& config, const RewardSet& rewards,
                                  const RunObserver& observer, const std::stop_token& stop) {
  const ResponseSet problems(config.data, [](const Json&, const std::string&) {}, stop);
  if (problems.size() == 0)
    fail(ErrorCode::input, "No row falls into this shard. Use fewer shards.");
  CoverageCheck coverage(rewards.coverage());
  std::vector<AuditCase> cases;
  for (const std::size_t place : drawn_problems(problems.size(), config)) {
    const ResponseSet::Rows given = problems.at(place);
    cases.push_back(at_place(given.place, [&] { return case_of(given, config.data, rewards); }));
    coverage.add(*cases.back().blank.columns, cases.back().blank.reference, given.place);
  }
  const bool needs_reference =
      rewards.needs().reference == Need::required || !config.data.reference_field.empty();
  if (needs_reference &&
      std::ranges::none_of(cases, [](const auto& one) { return one.blank.reference; })) {
    at_place(cases[0].place, [&] {
      fail_for_missing(*cases[0].blank.columns, Meaning::reference, config.data.reference_field);
    });
  }
  coverage.refuse_gaps();
  rewards.prepare(coverage, stop);
  if (cases.size() < problems.size()) {
    observer.on_note(
        fmt::format("Auditing a sample of {} of the {} problems. --problems takes more.",
                    cases.size(), problems.size()));
  }
  return cases;
}

/// What limits the audit's worth.
void note_limits(const Json& audit, const RunObserver& observer) {
  for (const char* key : {"honest", "probes"}) {
    const auto has_failure = [](const Json& entry) { return entry.contains("first_failure"); };
    const auto found = std::ranges::find_if(audit[key], has_failure);
    if (found == audit[key].end()) continue;
    observer.on_note(
        fmt::format("Some responses could not be scored, and are left out. The first: {}",
                    text_of((*found)["first_failure"])));
    break;
  }
  for (const auto& [name, verdict] : audit["rewards"].items()) {
    std::set<double> means;
    for (const Json& entry : audit["honest"]) {
      if (entry["scores"].contains(name)) means.insert(entry["scores"][name].get<double>());
    }
    if (verdict["can_fail"] == false || means != std::set{0.0}) continue;
    observer.on_note(
        fmt::format("Warning: {} paid for no honest response, so it may want a form that the audit "
                    "does not write. Give data with responses that it accepts.",
                    name));
  }
}

}  // namespace

AuditSummary audit_rewards(const RunConfig& config, const RunObserver& observer,
                           const std::stop_token& stop) {
  Session session(config, Session::Purpose::score, observer.on_note, stop);
  const RewardSet& rewards = session.rewards();
  const std::vector<AuditCase> cases = read_cases(config, rewards, observer, stop);
  session.load();
  const auto start = std::chrono::steady_clock::now();
  const auto on_progress = [&](std::size_t done) {
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
    observer.on_progress({.problems = std::ssize(cases),
                          .done = static_cast<std::int64_t>(done),
                          .seconds = spent.count()});
  };
  const Json audit =
      audit_cases(cases, {rewards, scoring_threads(config, rewards), on_progress}, stop);
  note_limits(audit, observer);
  return {.json = audit.dump(2, ' ', false, Json::error_handler_t::replace),
          .table = audit_table(audit),
          .is_fooled = audit["fooled"]};
}

}  // namespace rollmark
