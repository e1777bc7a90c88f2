#include "io/response_lists.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "io/columns.h"
#include "io/conversation.h"
#include "rollout/messages.h"

namespace rollmark {
namespace {

ListedResponse labelled_response(std::string_view name, const Json& value) {
  if (const auto reply = last_reply(value)) return {*reply, messages_before_reply(value)};
  if (value.is_structured() || value.is_null())
    refuse_cell(name, value, "a text, or messages that end with the assistant's");
  return {text_of(value)};
}

/// Two whole dialogues, as in the HH data, part after the last "Assistant:" that they share.
void part_dialogues(std::vector<ListedResponse>& responses) {
  constexpr std::string_view speaker = "\n\nAssistant:";
  std::string_view shared = responses[0].text;
  for (const ListedResponse& response : responses)
    shared = {shared.begin(), std::ranges::mismatch(shared, response.text).in1};
  const std::size_t last = shared.rfind(speaker);
  if (last == shared.npos) return;
  const std::size_t end =
      last + speaker.size() + (shared.substr(last + speaker.size()).starts_with(' ') ? 1 : 0);
  for (ListedResponse& response : responses)
    response = {response.text.substr(end), {{"user", response.text.substr(0, end)}}};
}

ListedResponse apo_response(const Json& value) {
  constexpr std::string_view separator = "<sep>";
  const std::string text = text_of(value);
  const std::size_t at = text.find(separator);
  if (at == text.npos) refuse_cell("text", value, "the query, <sep> and the response");
  return {text.substr(at + separator.size()), {{"user", text.substr(0, at)}}};
}

void erase_nested(Json& object, const std::string& name) {
  if (!object.is_object() || object.erase(name) > 0) return;
  const std::string outer = name.substr(0, name.find('.'));
  if (object.contains(outer)) erase_nested(object[outer], name.substr(outer.size() + 1));
}

/// Removes a column in any letter case.
void erase_column(Json& row, std::string_view name) {
  for (const Column& column : candidate_columns(row, Meaning::response, name))
    erase_nested(row, column.name);
}

bool is_list_name(const std::string& name) {
  return lowered(name) == "responses" || lowered(name) == "completions";
}

/// A list, also as JSON or Python writes it into a table's cell.
bool looks_like_list(const Json& value) {
  return list_in(value).is_array() || (value.is_string() && text_of(value).starts_with("['"));
}

/// The column that lists the row's responses.
std::optional<Column> list_column(const Json& row, const DataOptions& options) {
  if (!options.response_field.empty()) {
    std::optional<Column> named = find_column(row, Meaning::response, options.response_field);
    if (!named || (is_list_name(named->name) && looks_like_list(*named->value))) return named;
    const Json& value = *named->value;
    const bool is_list = value.is_array() && value.size() > 1 && !value.front().is_object();
    return is_list ? named : std::nullopt;
  }
  for (const char* name : {"responses", "completions", "text"}) {
    const Json* value = find_member(row, name);
    if (value != nullptr && looks_like_list(*value)) return Column{name, value};
  }
  return std::nullopt;
}

/// Takes the column that has a label for each response out of the row. Null if it has none.
Json take_labels(Json& row, std::size_t responses) {
  if (row.contains("label")) return nullptr;
  for (const char* name : {"scores", "labels"}) {
    const Json* value = find_member(row, name);
    Json labels = value == nullptr ? Json() : list_in(*value);
    if (!labels.is_array() || labels.size() != responses) continue;
    erase_column(row, name);
    return labels;
  }
  return nullptr;
}

std::vector<Json> one_row_each(const Json& shared, const std::vector<ListedResponse>& responses,
                               const Json& labels, const DataOptions& options) {
  std::vector<Json> rows;
  for (const auto& [text, prompt] : responses) {
    Json row = shared;
    if (!prompt.empty()) {
      const bool is_plain = prompt.size() == 1 && prompt[0].role == "user";
      const auto own = find_column(shared, Meaning::prompt, options.prompt_field);
      row[own ? own->name : "prompt"] =
          is_plain ? Json(prompt[0].content) : messages_to_json(prompt);
    }
    row[options.response_field.empty() ? "response" : options.response_field] = text;
    if (labels.is_array() && !row.contains("label")) row["label"] = labels[rows.size()];
    rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace

void refuse_cell(std::string_view name, const Json& value, std::string_view wanted) {
  fail(ErrorCode::input, "\"{}\" has {}. Give {}.", name, excerpt(dump_json(value)), wanted);
}

Json list_of(std::string_view name, const Json& value) {
  Json list = list_in(value);
  if (list.empty()) refuse_cell(name, value, "a list that is not empty; in a table, as JSON");
  return list;
}

bool has_preferences(const Json& row) {
  return find_member(row, "chosen") != nullptr || find_member(row, "rejected") != nullptr;
}

Preferences chosen_and_rejected(const Json& row, const DataOptions& options) {
  Preferences found;
  for (const std::string_view name : {"chosen", "rejected"}) {
    const Json* value = find_member(row, name);
    if (value == nullptr) refuse_cell(name, Json(), "a response, or a list of them");
    const Json given = with_messages_read(*value);
    const bool is_list = given.is_array() && !given.empty() && !given.front().is_object();
    for (const Json& item : is_list ? given : Json::array({given}))
      found.responses.push_back(labelled_response(name, item));
    if (name != "chosen") continue;
    found.chosen = found.responses.size();
    found.has_chosen_list = is_list;
  }
  if (!has_column(row, Meaning::prompt, options.prompt_field)) part_dialogues(found.responses);
  return found;
}

std::vector<ListedResponse> listed_responses(std::string_view name, const Json& value) {
  std::vector<ListedResponse> responses;
  for (const Json& item : list_of(name, value))
    responses.push_back(name == "text" ? apo_response(item) : labelled_response(name, item));
  return responses;
}

void refuse_unclear_list(const Json& row, const DataOptions& options) {
  const std::string& name = options.response_field;
  if (name.empty() || lowered(name) == "response") return;
  const std::optional<Column> named = find_column(row, Meaning::response, name);
  if (!named || !looks_like_list(*named->value)) return;
  const Json list = list_in(*named->value);
  if (list.is_array() && (list.size() < 2 || !list.front().is_string())) return;
  fail(ErrorCode::input,
       "\"{}\" has {}, which could be one response or several. Rename the column: to \"response\" "
       "for one, or to \"responses\" for a list.",
       name, excerpt(text_of(*named->value)));
}

std::vector<Json> rows_of_list(const Json& row, const DataOptions& options) {
  const bool is_named = !options.response_field.empty();
  const bool is_pair = !is_named && has_preferences(row);
  const std::optional<Column> column = is_pair ? std::nullopt : list_column(row, options);
  if ((!is_pair && !column) || (!is_named && find_column(row, Meaning::response, ""))) return {};
  Json shared = row;
  if (is_pair) {
    const Preferences pair = chosen_and_rejected(row, options);
    std::vector<int> labels(pair.chosen, 1);
    labels.resize(pair.responses.size());
    erase_column(shared, "chosen");
    erase_column(shared, "rejected");
    return one_row_each(shared, pair.responses, labels, options);
  }
  const std::string& name = column.value().name;
  const Json& list = *column.value().value;
  erase_column(shared, name);
  // In TRL's stepwise layout, the completions are the steps of one response.
  if (!is_named && name == "completions" && find_member(row, "labels") != nullptr) {
    shared["steps"] = list_of(name, list);
    return std::vector<Json>(1, shared);
  }
  const std::vector<ListedResponse> responses = listed_responses(name, list);
  const Json labels = take_labels(shared, responses.size());
  return one_row_each(shared, responses, labels, options);
}

}  // namespace rollmark
