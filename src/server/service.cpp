#include "server/service.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "base/fail.h"
#include "base/seeds.h"
#include "base/strings.h"
#include "base/workers.h"
#include "io/rollout_row.h"
#include "io/scored_row.h"
#include "options/options.h"
#include "remote/capabilities.h"
#include "rollout/names.h"
#include "session/fingerprints.h"

namespace rollmark {
namespace {

constexpr Names<8> callers_options{"n",     "seed",  "temperature", "top_k",
                                   "top_p", "min_p", "max_tokens",  "stop"};
/// Each is looked for after every token, on the thread that all callers share.
constexpr std::size_t most_stops = 64;
constexpr std::size_t most_stop_bytes = 1024;

RunConfig for_serving(RunConfig config) {
  config.data.paths.clear();
  if (layout_of(config).has_tools && config.engine.model.empty())
    fail(ErrorCode::usage, "--model is missing, and --tool, --env and --agent need one.");
  return config;
}

template <typename Work>
auto at_row(std::size_t index, const Json& row, const Work& work) {
  try {
    if (!row.is_object()) fail(ErrorCode::input, "it is not a JSON object.");
    return work();
  } catch (const Error& error) {
    fail(error.code(), "rows[{}]: {}", index, error.what());
  }
}

void check_stops(const std::vector<std::string>& stops) {
  const auto is_long = [](const std::string& text) { return text.size() > most_stop_bytes; };
  if (stops.size() <= most_stops && std::ranges::none_of(stops, is_long)) return;
  fail(ErrorCode::usage, "stop takes up to {} texts of up to {} bytes.", most_stops,
       most_stop_bytes);
}

}  // namespace

Service::Service(const RunConfig& config, const ModelSource::Note& note,
                 const std::stop_token& stop)
    : session_(for_serving(config), Session::Purpose::run, note, stop) {
  refuse_pairs(session_.rewards());
  if (!config.engine.model.empty()) {
    const RunConfig run = with_auto_by_default(session_.config());
    maker_.emplace(run, session_.parts_for(run, *session_.policy()), local_time(), note);
  } else if (session_.rewards().parts().empty()) {
    fail(ErrorCode::usage,
         "There is nothing to serve. Give a --reward other than none, or a --model.");
  } else if (session_.rewards().needs().reads_tools) {
    fail(ErrorCode::usage, "--reward tool and env score rollouts, and need a --model.");
  }
  if (!config.out.empty() && !maker_)
    fail(ErrorCode::usage, "--out keeps sessions, which need a --model.");
  session_.load();
}

std::vector<Trajectory> Service::score(Json rows, const DataOptions& columns,
                                       const std::stop_token& stop) const {
  if (session_.rewards().parts().empty())
    fail(ErrorCode::usage, "This server has no reward. Start it with a --reward.");
  std::vector<Group> groups;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto row = std::make_shared<const Json>(std::move(rows[i]));
    groups.push_back(
        at_row(i, *row, [&] { return response_row(row, columns, session_.rewards().needs()); }));
    groups.back().caller.stop = stop;
  }
  std::vector<RewardSet::Pending> pending;
  for (const Group& group : groups) {
    throw_if_stopped(stop);
    pending.push_back(session_.rewards().start(group));
  }
  std::vector<Trajectory> scored;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    throw_if_stopped(stop);
    session_.rewards().finish(std::move(pending[i]), groups[i]);
    Trajectory& trajectory = scored.emplace_back(std::move(groups[i].trajectories[0]));
    if (!trajectory.error.empty())
      trajectory.scores = session_.rewards().errors(groups[i], trajectory.error);
  }
  return scored;
}

RunConfig Service::with_sampling(const Json& options) const {
  if (!maker_) fail(ErrorCode::usage, "This server has no model. Start it with --model.");
  RunConfig config = session_.config();
  config.seed = server_seed(child_seed(session_.config().seed, 0), seeds_given_++);
  for (const auto& [key, value] : options.items()) {
    if (std::ranges::count(callers_options, key) == 0) {
      fail(ErrorCode::usage, "A request cannot set \"{}\". Beside rows, it may set: {}.",
           excerpt(key), fmt::join(callers_options, ", "));
    }
    // Clients of vLLM and SGLang turn top-k off with -1.
    const Json given = key == "top_k" && value == -1 ? Json(0) : value;
    if (!given.is_null()) at_place(key, [&] { nearest_option(key).set(config, given); });
  }
  if (config.sampling.max_tokens > session_.config().sampling.max_tokens) {
    fail(ErrorCode::usage,
         "max_tokens may be at most {}. Start the server with a higher --max-tokens.",
         session_.config().sampling.max_tokens);
  }
  check_stops(config.sampling.stop);
  validate(config);
  return checked_for_server(std::move(config));
}

agent::Model Service::model_for_agents() const {
  if (!maker_) fail(ErrorCode::usage, "This server has no model. Start it with --model.");
  return maker_->model_for_agents(config());
}

std::uint64_t Service::new_stream() const {
  return child_seed(child_seed(config().seed, 1), seeds_given_++);
}

bool Service::covers(const ProblemRow& row) const {
  const RewardSet& rewards = session_.rewards();
  if (rewards.needs().reference == Need::required && !row.problem.reference) return false;
  return std::ranges::count(
             rewards.coverage().parts_for(*row.columns, reference_among(*row.columns)), true) > 0;
}

std::pair<ProblemRow, RolloutGroup> Service::finish_episode(const Json& columns, Trajectory episode,
                                                            const std::stop_token& stop) const {
  const ProblemRow row = read_problem(
      columns, 0, {.paths = {}, .id_field = "id", .prompt_field = "prompt"}, session_layout);
  const std::optional<double> given = episode.tool_use.value().final_reward;
  const bool is_scored = covers(row);
  if (!is_scored && !given && !config().rewards.empty() && !session_.rewards().parts().empty())
    fail(ErrorCode::input,
         "The server's rewards cannot score this session. Give a \"reference\" or a \"reward\".");
  episode = maker_.value().finish_episode(config(), row, std::move(episode), is_scored, stop);
  if (given && !(is_scored && session_.rewards().needs().reads_tools)) {
    if (!episode.failed()) episode.reward = episode.reward.value_or(0) + *given;
    episode.scores.push_back({.name = "env", .value = given});
  }
  return {row, {.trajectories = {std::move(episode)}}};
}

Manifest Service::manifest_of_sessions(const std::stop_token& stop) const {
  RunConfig recorded = with_auto_by_default(config());
  recorded.n = 1;
  recorded.agent.command = "(clients)";
  Manifest manifest = session_.manifest_for(recorded);
  const PolicyFiles& files = session_.policy()->files();
  manifest.command = "serve";
  manifest.tools.clear();
  manifest.fingerprints = session_.fingerprints_for(manifest, files, stop);
  manifest.fingerprints["data"] = "";
  manifest.model_folder = std::filesystem::absolute(files.folder.empty() ? "." : files.folder);
  manifest.tokenizer_folder =
      std::filesystem::absolute(files.tokenizer_folder.empty() ? "." : files.tokenizer_folder);
  manifest.served_from = files.served_from;
  return manifest;
}

ProblemRow Service::problem_at(const Json& rows, std::size_t index) const {
  return at_row(index, rows[index], [&] {
    ProblemRow row = read_problem(rows[index], static_cast<std::int64_t>(index),
                                  session_.config().data, session_.layout());
    if (session_.rewards().needs().reference == Need::required && !row.problem.reference)
      fail(ErrorCode::input, "the reward needs a right answer. Give one as \"reference\".");
    const Coverage& coverage = session_.rewards().coverage();
    if (coverage.is_selective() &&
        std::ranges::count(coverage.parts_for(*row.columns, reference_among(*row.columns)), true) ==
            0)
      throw Error(ErrorCode::input, coverage.explain_gap());
    return row;
  });
}

Service::Rollouts Service::roll_out(const Json& rows, const RunConfig& config,
                                    const std::stop_token& stop) const {
  std::vector<ProblemRow> problems;
  std::unordered_set<std::string> ids;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::string& id =
        problems.emplace_back(maker_->with_prompt_text(problem_at(rows, i))).problem.id;
    if (ids.insert(id).second) continue;
    fail(ErrorCode::input,
         "rows[{}]: the id \"{}\" is repeated, which would repeat its rollouts. Send the row once "
         "with a larger n, or give each its own id.",
         i, excerpt(id));
  }
  const RowLayout layout = session_.layout();
  std::vector<RolloutGroup> groups(problems.size());
  InnerStop abandon(stop);
  for_each_index(problems.size(), problems_in_flight(config, layout), abandon, [&](std::size_t i) {
    groups[i] = maker_->make(config, problems[i], {}, abandon.get_token());
  });

  Rollouts made;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    std::ranges::move(to_rows(*problems[i].columns, groups[i], layout),
                      std::back_inserter(made.rows));
    made.failed += std::ranges::count_if(groups[i].trajectories, &Trajectory::failed);
    made.generated_tokens += generated_tokens(groups[i]);
  }
  return made;
}

}  // namespace rollmark
