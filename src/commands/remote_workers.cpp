#include "commands/remote_workers.h"

#include <nlohmann/json.hpp>

#include "io/problem_set.h"
#include "io/rollout_row.h"

namespace rollmark {
namespace {

/// Each holds a thread.
constexpr std::size_t most_tasks = 4096;

// CBOR keeps a text's bytes as they are, so a worker sees a broken row just as the reader did.
std::string packed(const Json& value) {
  std::string bytes;
  Json::to_cbor(value, bytes);
  return bytes;
}

Json answer_for_problem(const Json& task, const Session& session, RunConfig config,
                        const std::stop_token& stop) {
  session.check_same_files(task["fingerprints"], stop);
  if (task["is_scored"]) config = with_auto_by_default(std::move(config));
  config.max_context.reset();
  if (task.contains("max_context")) config.max_context = task["max_context"].get<int>();
  const std::shared_ptr<PolicyModel> policy = session.policy();
  const GroupMaker maker(config, session.parts_for(config, *policy), task["started"],
                         [](const std::string& /*note*/) {});
  const ProblemRow row = problem_from_columns(task["problem"].get<std::string>());
  RolloutGroup earlier;
  for (const Json& stored : task["earlier"]) add_row(stored, session.layout(), earlier);
  const GroupRecord record = make_record(maker, config, row, std::move(earlier), stop);
  return {{"rollouts", record.lines.rollouts},
          {"tree", record.lines.tree},
          {"has_failure", record.lines.has_failure},
          {"computed", record.cost.computed_tokens},
          {"guide_computed", record.cost.guide_tokens},
          {"guide_seconds", record.cost.guide_seconds},
          {"generated", record.generated},
          {"right", record.right},
          {"wrong", record.wrong}};
}

Json answer_for_rows(const Json& rows, const BatchScorer& scorer, const std::stop_token& stop) {
  std::vector<RawRow> batch;
  for (const Json& row : rows) {
    batch.push_back({.json = row["json"],
                     .index = row["index"],
                     .file = row["file"].get_ref<const std::string&>(),
                     .unit = row["unit"].get_ref<const std::string&>(),
                     .number = row["number"]});
  }
  const ScoredBatch scored = scorer.score(batch, stop);
  Json answer = {{"lines", scored.lines},           {"rows", scored.counts.rows},
                 {"failed", scored.counts.failed},  {"first_failure", scored.counts.first_failure},
                 {"reward_sum", scored.reward_sum}, {"rewarded", scored.rewarded}};
  if (scored.failure) {
    answer["code"] = scored.failure->code();
    answer["failure"] = scored.failure->what();
  }
  return answer;
}

}  // namespace

std::size_t RemoteWorkers::tasks_in_flight(std::size_t for_one) const {
  return std::min(for_one * workers_, most_tasks);
}

GroupRecord RemoteWorkers::make(const Manifest& run, const ProblemRow& row,
                                const RolloutGroup& earlier, const std::stop_token& stop) const {
  Json task = {{"problem", dump_json(*row.columns)},
               // A group with steps or rounds is made anew.
               {"earlier", !earlier.has_own_cost() ? to_rows({{"id", 0}}, earlier, run.layout())
                                                   : std::vector<Json>()},
               {"started", run.started},
               {"is_scored", !run.config.rewards.empty()},
               {"fingerprints", run.fingerprints}};
  if (run.config.max_context) task["max_context"] = *run.config.max_context;
  const Json answer = Json::from_cbor(ask_(packed(task), stop));
  return {.lines = {answer["rollouts"], answer["tree"], answer["has_failure"]},
          .cost = {.computed_tokens = answer["computed"],
                   .guide_tokens = answer["guide_computed"],
                   .guide_seconds = answer["guide_seconds"]},
          .generated = answer["generated"],
          .right = answer["right"],
          .wrong = answer["wrong"]};
}

ScoredBatch RemoteWorkers::score(std::span<const RawRow> batch, const std::stop_token& stop) const {
  Json rows = Json::array();
  for (const RawRow& row : batch) {
    rows.push_back({{"json", row.json},
                    {"index", row.index},
                    {"file", row.file},
                    {"unit", row.unit},
                    {"number", row.number}});
  }
  const Json answer = Json::from_cbor(ask_(packed(rows), stop));
  ScoredBatch scored{
      .lines = answer["lines"], .reward_sum = answer["reward_sum"], .rewarded = answer["rewarded"]};
  scored.counts.rows = answer["rows"];
  scored.counts.failed = answer["failed"];
  scored.counts.first_failure = answer["first_failure"];
  if (answer.contains("failure"))
    scored.failure.emplace(answer["code"].get<ErrorCode>(), answer["failure"].get<std::string>());
  return scored;
}

std::string answer_task(std::string_view task, const Session& session, const RunConfig& config,
                        const std::stop_token& stop) {
  const Json read = Json::from_cbor(task);
  if (read.is_array()) return packed(answer_for_rows(read, {config.data, session.rewards()}, stop));
  return packed(answer_for_problem(read, session, config, stop));
}

}  // namespace rollmark
