#include "server/routes.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "commands/score.h"
#include "io/rollout_row.h"
#include "io/verdicts.h"
#include "text/trainer_text.h"

namespace rollmark::server {
namespace {

constexpr const char* openapi_text =
#include "openapi.inc"
    ;

Json take_list(Json& body, const char* key) {
  if (!body.contains(key) || !body[key].is_array())
    throw Refusal(400, fmt::format("The body needs a list \"{}\". See /openapi.json.", key));
  Json list = std::move(body[key]);
  body.erase(key);
  return list;
}

/// Whether the address asks for the other shape of reply.
bool wants_shape(const Call& call, std::string_view other, std::string_view usual) {
  if (call.shape.empty() || call.shape == usual || call.shape == other) return call.shape == other;
  throw Refusal(400, fmt::format("shape must be {} or {}.", usual, other));
}

Json trainer_row(Json prompt, std::string_view response, Json label, const Call& call) {
  Json row = Json::object();
  const bool is_cut =
      breaks_off(prompt.is_string() ? prompt.get<std::string>() : "", response, call.end);
  row["prompt"] = std::move(prompt);
  row["response"] = without_end_marks(response, call.end);
  if (is_cut) row["finish_reason"] = "length";
  row["reference"] = std::move(label);
  return row;
}

Json openrlhf_rows(const Json& queries, Json body, const Call& call) {
  const Json prompts = take_list(body, "prompts");
  Json labels = body.value("labels", Json()).is_null() ? Json::array() : take_list(body, "labels");
  if (prompts.size() != queries.size() || (!labels.empty() && labels.size() != queries.size()))
    throw Refusal(400, "The lists query, prompts and labels must have one length.");
  Json rows = Json::array();
  for (std::size_t i = 0; i < queries.size(); ++i) {
    if (!queries[i].is_string() || !prompts[i].is_string())
      throw Refusal(400, fmt::format("query[{0}] and prompts[{0}] must be texts.", i));
    const auto response = response_after(prompts[i].get_ref<const std::string&>(),
                                         queries[i].get_ref<const std::string&>());
    if (!response) {
      throw Refusal(400, fmt::format("query[{0}] does not start with prompts[{0}] or with its end, "
                                     "so its response cannot be found. Send the prompt followed by "
                                     "the response.",
                                     i));
    }
    rows.push_back(trainer_row(prompts[i], *response, std::move(labels[i]), call));
  }
  return rows;
}

}  // namespace

Routes::Routes(const Service& service, Metrics& metrics)
    : service_(service), metrics_(metrics), queue_(service.config().serve.max_queue) {}

std::map<std::string, Route> Routes::by_path() {
  const auto metrics = [this](const Call&) {
    return Answer{metrics_.text(queue_.used()), "text/plain; version=0.0.4; charset=utf-8"};
  };
  return {{"/v1/score", {true, std::bind_front(&Routes::score, this)}},
          {"/v1/rollouts", {true, std::bind_front(&Routes::rollouts, this)}},
          {"/get_reward", {true, std::bind_front(&Routes::openrlhf, this)}},
          {"/slime", {true, std::bind_front(&Routes::slime, this)}},
          {"/health", {false, [](const Call&) { return Answer{R"({"status":"ok"})"}; }}},
          {"/metrics", {false, metrics}},
          {"/openapi.json", {false, [](const Call&) { return Answer{openapi_text}; }}}};
}

Answer Routes::score(const Call& call) {
  Json body = object_of(call);
  Json rows = take_list(body, "rows");
  if (!body.empty()) {
    throw Refusal(400, fmt::format("A request cannot set \"{}\". It holds only rows.",
                                   excerpt(body.begin().key())));
  }
  Json results = Json::array();
  std::int64_t failed = 0;
  for (const Trajectory& response : scored(std::move(rows), service_.config().data, call)) {
    Json& result = results.emplace_back();
    result["reward"] = number_or_null(response.reward);
    result["scores"] = scores_to_json(response.scores);
    add_correct(result);
    if (!response.reward) ++failed;
  }
  Json reply;
  reply["rows"] = std::move(results);
  reply["failed"] = failed;
  return {dump_json(reply)};
}

Answer Routes::rollouts(const Call& call) {
  Json body = object_of(call);
  const Json rows = take_list(body, "rows");
  const RunConfig config = service_.with_sampling(body);
  Allowance::Share share(queue_);
  admit(static_cast<std::int64_t>(rows.size()) * most_draws(config), share);
  // Each rollout repeats its problem.
  const std::int64_t repeated = std::ssize(call.body) * config.n;
  if (std::cmp_greater(repeated, config.serve.max_body))
    throw Refusal(413, "The body's size times n is over --max-body. Split it, or raise that.");
  if (!call.bytes.take(repeated - std::ssize(call.body))) throw too_many_bytes();
  Service::Rollouts made = service_.roll_out(rows, config, call.stop);
  metrics_.rollouts += std::ssize(made.rows);
  metrics_.failed_rollouts += made.failed;
  metrics_.generated_tokens += made.generated_tokens;
  Json reply;
  reply["rows"] = std::move(made.rows);
  reply["failed"] = made.failed;
  reply["seed"] = config.seed;
  return {dump_json(reply)};
}

Answer Routes::openrlhf(const Call& call) {
  const bool wants_number = wants_shape(call, "number", "list");
  Json body = object_of(call);
  const Json queries = take_list(body, "query");
  check_batch(static_cast<std::int64_t>(queries.size()));
  Json rewards = Json::array();
  Json parts = Json::object();
  for (const Trajectory& response :
       all_scored(openrlhf_rows(queries, std::move(body), call), call)) {
    rewards.push_back(response.reward.value());
    // OpenRLHF needs each name for every response.
    for (const std::string& name : service_.logged_scores()) {
      const auto score = std::ranges::find(response.scores, name, &Score::name);
      parts[name].push_back(score == response.scores.end() ? 0 : score->value.value());
      if (service_.skips_rows())
        parts[name + "_share"].push_back(score == response.scores.end() ? 0 : 1);
    }
  }
  if (wants_number && rewards.size() == 1) {
    rewards = Json(rewards[0]);
    for (Json& values : parts) values = Json(values[0]);
  }
  return {dump_json({{"rewards", rewards}, {"scores", rewards}, {"extra_logs", parts}})};
}

Answer Routes::slime(const Call& call) {
  const bool wants_object = wants_shape(call, "object", "number");
  Json body = object_of(call);
  if (!body["response"].is_string()) throw Refusal(400, "The body needs a text \"response\".");
  const std::string text = body["response"];
  Json rows = Json::array();
  rows.push_back(
      trainer_row(body.value("prompt", Json()), text, body.value("label", Json()), call));
  const Trajectory response = all_scored(std::move(rows), call).front();
  if (!wants_object) return {dump_json(response.reward.value())};
  Json reply;
  for (const Score& score : response.scores) reply[score.name] = score.value.value();
  reply["reward"] = response.reward.value();
  return {dump_json(reply)};
}

void Routes::check_batch(std::int64_t responses) const {
  const ServeOptions& limits = service_.config().serve;
  if (const int most = std::min(limits.max_batch, limits.max_queue); responses > most) {
    throw Refusal(413, fmt::format("The request has {} responses, and the limit is {}. Split it, "
                                   "or raise {}.",
                                   responses, most,
                                   most == limits.max_batch ? "--max-batch" : "--max-queue"));
  }
}

void Routes::admit(std::int64_t responses, Allowance::Share& share) const {
  check_batch(responses);
  if (!share.take(responses))
    throw Refusal(429, "The queue is full. Try again soon, or raise --max-queue.");
}

std::vector<Trajectory> Routes::scored(Json rows, const DataOptions& columns, const Call& call) {
  Allowance::Share share(queue_);
  admit(static_cast<std::int64_t>(rows.size()), share);
  std::vector<Trajectory> responses = service_.score(std::move(rows), columns, call.stop);
  metrics_.scored += std::ssize(responses);
  metrics_.failed_scores += std::ranges::count_if(responses, &Trajectory::failed);
  return responses;
}

std::vector<Trajectory> Routes::all_scored(Json rows, const Call& call) {
  std::vector<Trajectory> responses = scored(std::move(rows), {}, call);
  const auto failed = std::ranges::find_if(responses, &Trajectory::failed);
  if (failed == responses.end()) return responses;
  throw Refusal(500, fmt::format("The reward of response {} failed: {}", failed - responses.begin(),
                                 first_error(*failed)));
}

}  // namespace rollmark::server
