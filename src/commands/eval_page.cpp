#include "commands/eval_page.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/strings.h"
#include "commands/report_rewards.h"
#include "eval/table.h"
#include "report/disagreement.h"
#include "report/page.h"
#include "report/short_names.h"
#include "rollmark/runner.h"
#include "rollout/messages.h"

namespace rollmark {
namespace {

namespace fs = std::filesystem;

/// The response that the labels like best, and the one that they like least, if that is another.
std::vector<std::size_t> extremes_of(const RowLabels& row) {
  const auto& labels = row.labels;
  const std::size_t best = std::ranges::max_element(labels) - labels.begin();
  const std::size_t worst = std::ranges::min_element(labels) - labels.begin();
  return best == worst ? std::vector{best} : std::vector{best, worst};
}

/// For preferences, by how much the reward prefers the best response to the worst.
double stance_of(const MarkedRow& row) {
  if (row.values.empty()) return NAN;
  if (row.labels->layout != LabelLayout::preferences) return row.values[0];
  const std::vector<std::size_t> ends = extremes_of(*row.labels);
  return ends.size() == 2 ? row.values[ends[0]] - row.values[ends[1]] : NAN;
}

Json steps_of(const Group& group, const RowLabels& labels, std::size_t row,
              const std::vector<NamedMarks>& compared) {
  constexpr std::size_t most_steps = 40;
  Json steps = Json::array();
  for (std::size_t step = 0; step < std::min(group.steps.size(), most_steps); ++step) {
    Json values = Json::array();
    for (const NamedMarks& reward : compared) {
      const std::vector<double>& scores = reward.marks->rows[row].steps;
      values.push_back(step < scores.size() ? Json(scores[step]) : Json());
    }
    const bool has_label = step < labels.steps_right.size();
    steps.push_back({{"text", excerpt(group.steps[step], most_disputed_bytes)},
                     {"label", has_label ? Json(bool{labels.steps_right[step]}) : Json()},
                     {"values", values}});
  }
  return steps;
}

Json dispute_of(const LabelledSet& rows, std::size_t index,
                const std::vector<NamedMarks>& compared) {
  const std::vector<Group> groups = rows.groups(index);
  std::vector<const Trajectory*> texts;
  for (const Group& group : groups) {
    for (const Trajectory& trajectory : group.trajectories) texts.push_back(&trajectory);
  }
  const RowLabels& labels = rows.labels(index);
  const bool are_ranks = labels.layout == LabelLayout::preferences;
  Json responses = Json::array();
  for (const std::size_t place : extremes_of(labels)) {
    const double label = labels.labels[place];
    Json values = Json::array();
    for (const NamedMarks& reward : compared) {
      const std::vector<double>& given = reward.marks->rows[index].values;
      values.push_back(given.empty() ? Json() : Json(given[place]));
    }
    responses.push_back({{"text", excerpt(texts.at(place)->response, most_disputed_bytes)},
                         {"label", are_ranks ? Json(label) : Json(label > 0)},
                         {"values", values}});
  }
  return {{"place", last_name(rows.place(index))},
          {"prompt", excerpt(prompt_text(groups.at(0).problem.messages), most_disputed_bytes)},
          {"responses", responses},
          {"steps", steps_of(groups[0], labels, index, compared)}};
}

Json disputes_of(const LabelledSet& rows, const std::vector<NamedMarks>& compared) {
  Json disputes = {{"rewards", Json::array()}, {"rows", Json::array()}};
  std::vector<RewardColumn> columns;
  for (const NamedMarks& reward : compared) {
    disputes["rewards"].push_back(reward.name);
    std::ranges::transform(reward.marks->rows, std::back_inserter(columns.emplace_back()),
                           stance_of);
  }
  const bool are_margins = rows.labels(0).layout == LabelLayout::preferences;
  for (const std::size_t index : most_disputed(std::move(columns), are_margins))
    disputes["rows"].push_back(dispute_of(rows, index, compared));
  return disputes;
}

/// Rows that name no subset have their file as one.
void shorten_subsets(Json& column) {
  if (!column.contains("subsets") || !column["subsets"].is_object()) return;
  std::vector<std::string> files;
  for (const auto& [name, own] : column["subsets"].items()) {
    if (name.starts_with('/')) files.push_back(name);
  }
  const std::vector<std::string> names = distinct_names(files);
  auto next_name = names.begin();
  Json renamed = Json::object();
  for (const auto& [name, own] : column["subsets"].items())
    renamed[name.starts_with('/') ? *next_name++ : name] = own;
  column["subsets"] = std::move(renamed);
}

/// At any depth of the audit.
void shorten_places(Json& value) {
  if (!value.is_structured()) return;
  if (value.contains("place") && value["place"].is_string())
    value["place"] = last_name(value["place"].get<std::string>());
  for (Json& member : value) shorten_places(member);
}

Json figures_without_folders(Json figures) {
  for (Json& reward : figures.at("rewards")) shorten_subsets(reward);
  for (const char* column : {"total", "baseline"}) {
    if (figures.contains(column)) shorten_subsets(figures[column]);
  }
  if (figures.contains("audit")) shorten_places(figures["audit"]);
  return figures;
}

}  // namespace

fs::path prepare_evaluation_page(const fs::path& out) {
  // One config file may serve `run` and `eval`, and the run's own page must stay.
  const char* name = exists(out / "run.json") ? "eval.html" : page_name;
  fs::path file = names_a_page(out) ? out : out / name;
  create_folder_of(file);
  return file;
}

void write_evaluation_page(const fs::path& file, const RunConfig& config, const Json& figures,
                           const LabelledSet& rows, const std::vector<NamedMarks>& compared) {
  const Json evaluation = {{"figures", figures_without_folders(figures)},
                           {"data", distinct_names(config.data.paths)},
                           {"model", model_name(config.engine.model)},
                           {"rewards", shown_rewards(config)},
                           {"titles", figure_titles()},
                           {"main", main_figure(figures)},
                           {"disputes", disputes_of(rows, compared)}};
  write_page(file, {{"version", version()}, {"evaluation", evaluation}});
}

}  // namespace rollmark
