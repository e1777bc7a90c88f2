#include "io/labelled_row.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/seeds.h"
#include "base/strings.h"
#include "io/columns.h"
#include "io/conversation.h"
#include "io/draw_columns.h"
#include "io/response_lists.h"
#include "io/rollout_row.h"
#include "io/scored_row.h"
#include "io/step_columns.h"
#include "io/tool_columns.h"
#include "io/verdicts.h"
#include "rollout/messages.h"

namespace rollmark {
namespace {

constexpr std::size_t most_responses = 4096;

/// A row's responses and labels, in whichever layout they came.
struct Content {
  RowLabels labels;
  std::vector<ListedResponse> responses{};
  std::vector<std::string> steps{};
};

bool truth_of(std::string_view name, const Json& value) {
  const std::optional<double> number = number_of(value);
  if (number == 0 || number == 1) return number == 1;
  const std::optional<bool> truth = parse_truth(text_of(value));
  if (!truth) refuse_cell(name, value, "true or false, or 1 or 0");
  return *truth;
}

/// The first of the usual names that the row has, or else a verifier's verdict.
Column label_column(const Json& row, const DataOptions& options,
                    std::initializer_list<const char*> usual) {
  static const Json null;
  const std::vector<std::string> names = options.label_field.empty()
                                             ? std::vector<std::string>(usual.begin(), usual.end())
                                             : std::vector{options.label_field};
  for (const std::string& name : names) {
    if (has_column(row, Meaning::label, name))
      return find_column(row, Meaning::label, name).value_or(Column{name, &null});
  }
  if (options.label_field.empty() && has_correct(row)) return {correct_field, &row[correct_field]};
  fail_for_missing(row, Meaning::label, names[0]);
}

Content preferences(const Json& row, const DataOptions& options) {
  auto [responses, chosen, has_chosen_list] = chosen_and_rejected(row, options);
  std::vector<double> labels(chosen, 1);
  labels.resize(responses.size());
  return {.labels = {.labels = labels, .has_chosen_list = has_chosen_list},
          .responses = std::move(responses)};
}

Content scored_list(const Json& row, const DataOptions& options, const char* name,
                    const Json& value) {
  Content content{.labels = {}, .responses = listed_responses(name, value)};
  const Column scores = label_column(row, options, {"scores", "labels"});
  for (const Json& score : list_of(scores.name, *scores.value)) {
    const auto number =
        score.is_boolean() ? std::optional<double>(score == true) : number_of(score);
    if (!number) refuse_cell(scores.name, score, "a number for each response");
    content.labels.labels.push_back(*number);
  }
  if (content.labels.labels.size() != content.responses.size()) {
    refuse_cell(scores.name, *scores.value,
                fmt::format("one number for each of the {} responses", content.responses.size()));
  }
  return content;
}

std::vector<bool> steps_right(const Column& label, std::size_t steps) {
  std::vector<bool> right;
  if (const Json list = list_in(*label.value); list.is_array()) {
    for (const Json& item : list) right.push_back(truth_of(label.name, item));
    if (right.size() != steps)
      refuse_cell(label.name, list, fmt::format("one label for each of the {} steps", steps));
    return right;
  }
  const bool is_blank = label.value->is_null() || trimmed(text_of(*label.value)).empty();
  const double first_wrong = is_blank ? -1 : number_of(*label.value).value_or(-2);
  if (first_wrong < -1 || first_wrong >= static_cast<double>(steps) ||
      first_wrong != std::floor(first_wrong)) {
    refuse_cell(label.name, *label.value,
                fmt::format("the first wrong step, from 0 to {}, or -1 for none", steps - 1));
  }
  right.assign(first_wrong == -1 ? steps : static_cast<std::size_t>(first_wrong), true);
  if (first_wrong != -1) right.push_back(false);
  return right;
}

Content labelled_steps(const Json& row, const DataOptions& options, const char* name,
                       const Json& value) {
  Content content{.labels = {.layout = LabelLayout::steps}};
  for (const Json& step : list_of(name, value)) {
    if (step.is_structured() || step.is_null()) refuse_cell(name, step, "a text for each step");
    content.steps.push_back(text_of(step));
  }
  std::vector<bool>& right = content.labels.steps_right;
  right = steps_right(label_column(row, options, {"label", "labels"}), content.steps.size());
  content.labels.labels = {std::count(right.begin(), right.end(), false) == 0 ? 1.0 : 0.0};
  content.responses = {{joined_steps(content.steps)}};
  return content;
}

Content outcome(const Json& row, const DataOptions& options) {
  if (!has_response_column(row, options)) {
    fail(ErrorCode::input,
         "no labelled responses; found {}. Give chosen and rejected, responses and scores, APO's "
         "text and scores, steps and label, or response and label. In a table, a list is written "
         "as JSON.",
         listed_columns(row));
  }
  const std::optional<std::string> response = response_in(row, options);
  if (!response) refuse_cell("response", Json(), "a text");
  const Column label = label_column(row, options, {"label"});
  return {.labels = {.layout = LabelLayout::outcomes,
                     .labels = {truth_of(label.name, *label.value) ? 1.0 : 0.0}},
          .responses = {{*response}}};
}

/// True or false is said of a whole solution, even of one that comes in steps.
bool has_outcome_label(const Json& row, const DataOptions& options) {
  const Json& label = *label_column(row, options, {"label", "labels"}).value;
  return !number_of(label) && parse_truth(text_of(label));
}

Content content_of(const Json& row, const DataOptions& options) {
  if (!options.response_field.empty()) return outcome(row, options);
  if (has_preferences(row)) return preferences(row, options);
  if (const Json* value = find_member(row, "responses"))
    return scored_list(row, options, "responses", *value);
  if (find_member(row, "steps") != nullptr && has_outcome_label(row, options))
    return outcome(row, options);
  for (const char* name : {"steps", "completions"}) {
    if (const Json* value = find_member(row, name))
      return labelled_steps(row, options, name, *value);
  }
  const Json* texts = find_member(row, "text");
  if (texts != nullptr && list_in(*texts).is_array())
    return scored_list(row, options, "text", *texts);
  return outcome(row, options);
}

[[noreturn]] void refuse_missing_prompt(const Json& row, const DataOptions& options) {
  if (has_column(row, Meaning::prompt, options.prompt_field))
    fail(ErrorCode::input,
         "the prompt is empty, and a reward needs it. Fill it in, or remove the row.");
  fail_for_missing(row, Meaning::prompt, options.prompt_field);
}

std::string spelling_of(const std::vector<Message>& messages) {
  return dump_json(messages_to_json(messages));
}

/// A new group starts wherever the prompt changes.
std::vector<Group> groups_of(const Group& blank, std::vector<ListedResponse> responses) {
  std::vector<Group> groups;
  for (ListedResponse& response : responses) {
    const auto& prompt = response.prompt.empty() ? blank.problem.messages : response.prompt;
    if (groups.empty() || spelling_of(groups.back().problem.messages) != spelling_of(prompt)) {
      groups.push_back(blank);
      groups.back().problem.messages = prompt;
    }
    groups.back().trajectories.emplace_back().response = std::move(response.text);
  }
  return groups;
}

/// A row that `label` wrote has the ids of its steps, and the response that they spell.
void add_stored_tokens(const Json& row, Group& group) {
  const Json response = row.value("response", Json());
  if (!response.is_string()) return;
  std::vector<Step> steps = stored_steps(row, text_of(response));
  if (!std::ranges::equal(steps, group.steps, {}, &Step::text)) return;
  Trajectory& trajectory = group.trajectories[0];
  trajectory.response = response;
  trajectory.sequence = stored_sequence(row);
  trajectory.steps = std::move(steps);
  trajectory.tool_use = stored_tool_use(row);
}

}  // namespace

bool lacks_its_verdict(const Json& row, const DataOptions& options) {
  if (!is_stored_rollout(row) || !options.label_field.empty()) return false;
  if (row.contains("labels")) return row.contains("step_ends") && row["labels"].empty();
  if (has_column(row, Meaning::label, "label")) return false;
  return row["finish_reason"] == "error" || (has_correct(row) && row[correct_field].is_null());
}

LabelledRow labelled_row(const std::shared_ptr<const Json>& row, const DataOptions& options,
                         const RewardTraits& needs) {
  require_named_columns(*row, options);
  Content content = content_of(*row, options);
  RowLabels& labels = content.labels;
  if (content.responses.size() > most_responses) {
    fail(ErrorCode::input, "the row has more than {} responses. Split it.", most_responses);
  }
  for (const ListedResponse& response : content.responses)
    labels.lengths.push_back(static_cast<double>(count_characters(response.text)));
  Group blank = group_for(row, options, {.prompt = Need::required, .reference = needs.reference});
  blank.steps = std::move(content.steps);
  blank.is_contest = labels.layout == LabelLayout::preferences;
  std::vector<Group> groups = groups_of(blank, std::move(content.responses));
  const Problem& problem = groups[0].problem;
  const bool has_prompt = !problem.messages.empty();
  if (needs.prompt == Need::required && !has_prompt) refuse_missing_prompt(*row, options);
  if (needs.reference == Need::required && !problem.reference)
    fail_for_missing(*row, Meaning::reference, options.reference_field);
  if (labels.layout == LabelLayout::outcomes) read_ending(*row, groups[0].trajectories[0]);
  if (needs.reads_tokens && labels.layout == LabelLayout::outcomes)
    groups[0].trajectories[0].sequence = stored_sequence(*row);
  if (needs.reads_tokens && labels.layout == LabelLayout::steps) add_stored_tokens(*row, groups[0]);

  if (const auto id = find_column(*row, Meaning::id, options.id_field))
    labels.id = text_of(*id->value);
  if (const Json* subset = find_member(*row, "subset")) labels.subset = trimmed(text_of(*subset));
  labels.stands_for = stored_draw(*row).value_or(DrawRecord()).stands_for;
  labels.prompt_key = problem_seed(
      0, has_prompt ? spelling_of(problem.messages) : groups[0].trajectories[0].response);
  return {.labels = std::move(labels), .groups = std::move(groups)};
}

}  // namespace rollmark
