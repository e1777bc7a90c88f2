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

/// Removes a column in any letter case.
void erase_column(Json& row, std::string_view name) {
  for (const Column& column : candidate_columns(row, Meaning::response, name))
    row.erase(column.name);
}

/// The column that lists the row's responses. Empty if it has none.
std::string list_column(const Json& row, const DataOptions& options) {
  if (!options.response_field.empty()) {
    const Json* named = find_member(row, options.response_field);
    const bool is_list = named != nullptr && named->is_array() && named->size() > 1;
    return is_list && !named->front().is_object() ? options.response_field : "";
  }
  for (const char* name : {"responses", "completions", "text"}) {
    const Json* value = find_member(row, name);
    if (value != nullptr && list_in(*value).is_array()) return name;
  }
  return "";
}

/// Takes the column that has a label for each response out of the row. Null if it has none.
Json take_labels(Json& row, std::size_t responses) {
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

std::vector<Json> rows_of_list(const Json& row, const DataOptions& options) {
  const bool is_named = !options.response_field.empty();
  const bool is_pair = !is_named && has_preferences(row);
  const std::string name = is_pair ? "" : list_column(row, options);
  if ((!is_pair && name.empty()) || (!is_named && find_column(row, Meaning::response, "")))
    return {};
  Json shared = row;
  if (is_pair) {
    const Preferences pair = chosen_and_rejected(row, options);
    std::vector<int> labels(pair.chosen, 1);
    labels.resize(pair.responses.size());
    erase_column(shared, "chosen");
    erase_column(shared, "rejected");
    return one_row_each(shared, pair.responses, labels, options);
  }
  const Json& list = *find_member(row, name);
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
