#include "io/problem_set.h"

#include <climits>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/fingerprint.h"
#include "base/strings.h"
#include "io/columns.h"
#include "io/conversation.h"
#include "io/rollout_row.h"
#include "io/rows.h"
#include "io/scored_row.h"
#include "io/tool_columns.h"
#include "rollout/messages.h"

namespace rollmark {
namespace {

std::vector<Message> messages_of(const Json& prompt) {
  if (prompt.is_array() && !prompt.empty()) {
    std::vector<Message> messages = messages_from_json(prompt);
    if (messages.back().role != "assistant") return messages;
    fail(ErrorCode::input,
         "the prompt ends with the assistant's message, so the model would see an answer. Remove "
         "that message, or name another column with --prompt-field.");
  }
  if (!prompt.is_string() || trimmed(prompt.get_ref<const std::string&>()).empty()) {
    fail(ErrorCode::input, "the prompt is {}. Give a text or a list of messages.",
         excerpt(dump_json(prompt)));
  }
  return {{.role = "user", .content = prompt}};
}

std::vector<Token> ids_of(const Json& list) {
  const auto is_id = [](const Json& id) {
    return id.is_number_integer() && id >= 0 && id <= INT_MAX;
  };
  if (list.is_array() && !list.empty() && std::ranges::all_of(list, is_id)) return list;
  fail(ErrorCode::input, "prompt_ids is {}. Give a list of token ids, such as [1, 504, 7].",
       excerpt(dump_json(list)));
}

Problem problem_of(const Json& columns) {
  Problem problem{.id = text_of(columns["id"]), .messages = {}};
  if (columns.contains("prompt_ids")) {
    problem.prompt_ids = ids_of(columns["prompt_ids"]);
  } else {
    problem.messages = messages_of(columns["prompt"]);
  }
  if (!columns["reference"].is_null()) problem.reference = reference_text(columns["reference"]);
  return problem;
}

/// A fingerprint is of the columns as the first release named them, so that its folders resume.
enum class Purpose { rollouts, fingerprint };

bool has_later_field(const Json& row) {
  return std::ranges::any_of(row.get_ref<const Json::object_t&>(), [](const auto& member) {
    return is_later_field(lowered(member.first));
  });
}

/// The row with `id`, `prompt` and `reference` under those names, and then its other columns.
/// `names` learns the row's name for each column that it does not know yet.
Json normalised(const Json& row, std::int64_t number, const DataOptions& options, RowLayout layout,
                InputNames& names, Purpose purpose = Purpose::rollouts) {
  const auto id = find_column(row, Meaning::id, options.id_field);
  const auto prompt = find_column(row, Meaning::prompt, options.prompt_field);
  const auto reference = find_column(row, Meaning::reference, options.reference_field);
  const bool may_have_ids = prompt ? *prompt->value == Json("") : options.prompt_field.empty();
  const auto ids = may_have_ids ? find_column(row, Meaning::prompt, "prompt_ids") : std::nullopt;
  if (!prompt && !ids) fail_for_missing(row, Meaning::prompt, options.prompt_field);
  if (!id && !options.id_field.empty()) fail_for_missing(row, Meaning::id, options.id_field);

  // The row is read again with a rollout's fields beside its own.
  if (constexpr std::size_t most = 16000; row.size() > most) {
    fail(ErrorCode::input, "the row has more than {} columns. Remove some.", most);
  }

  Json columns = {{"id", id ? *id->value : Json(number)},
                  {"prompt", ids ? Json() : with_messages_read(*prompt->value)},
                  {"reference", reference ? *reference->value : Json()}};
  if (ids)
    columns["prompt_ids"] = list_in(*ids->value).is_null() ? *ids->value : list_in(*ids->value);
  const auto own_name = [&row](const auto& column) {
    return column && row.contains(column->name) ? column->name : "";
  };
  const auto learn = [&](const char* name, const auto& column) {
    if (names[name].empty()) names[name] = own_name(column);
  };
  learn("id", id);
  learn("prompt", prompt);
  if (reference) learn("reference", reference);
  for (const auto& [key, value] : row.get_ref<const Json::object_t&>()) {
    const auto is = [&key](const auto& column) { return column && column->name == key; };
    const bool is_kept = layout.has_row_reader && !is_rollout_field(lowered(key), layout);
    if ((is(id) || is(prompt) || is(reference) || is(ids)) && !is_kept) continue;
    std::string name = key;
    const bool keeps_name = purpose == Purpose::fingerprint && is_later_field(lowered(key));
    if (is_rollout_field(lowered(key), layout) && !keeps_name) {
      if (value.is_null()) continue;
      while (row.contains(name) || columns.contains(name)) name.insert(0, "input_");
      names.try_emplace(name, key);
    }
    columns[name] = value;
  }
  problem_of(columns);
  return columns;
}

/// Kept with the columns under a name that none of them can have.
constexpr const char* solution_column = "response";

void add_solution(const Json& row, const DataOptions& options, std::string_view separator,
                  bool has_tools, Json& columns) {
  // The rollouts of a run's group share their id.
  if (row.contains("response_ids") && row.contains("sample"))
    columns["id"] = fmt::format("{}/{}", text_of(columns["id"]), text_of(row["sample"]));
  columns[solution_column] = solution_in(row, options, separator, has_tools);
  require_named_columns(row, options);
}

std::string explain_missing_reference(const Json& row, const std::string& place,
                                      const DataOptions& options) {
  try {
    fail_for_missing(row, Meaning::reference, options.reference_field);
  } catch (const Error& error) {
    return fmt::format("{}: {}", place, error.what());
  }
}

}  // namespace

ProblemRow read_problem(const Json& row, std::int64_t number, const DataOptions& options,
                        RowLayout layout) {
  InputNames names;
  const auto columns =
      std::make_shared<const Json>(normalised(row, number, options, layout, names));
  if (layout.has_tools) tools_kwargs_of(*columns);
  return {.problem = problem_of(*columns), .columns = columns};
}

ProblemSet::ProblemSet(const DataOptions& options, RowLayout layout, std::string_view separator,
                       const Inspector& inspect, const std::stop_token& stop)
    : layout_(layout) {
  Fingerprint fingerprint;
  Fingerprint of_all_shards;
  RowReader reader(options);
  for (RawRow raw; reader.next(raw);) {
    throw_if_stopped(stop);
    const Json row = raw.parse();
    const std::string place = raw.place();
    const std::int64_t number = raw.index;
    const auto columns_for = [&](Purpose purpose) {
      Json own = normalised(row, number, options, layout, input_names_, purpose);
      if (layout.has_labels) add_solution(row, options, separator, layout.has_tools, own);
      return own;
    };
    const Json columns = at_place(place, [&] { return columns_for(Purpose::rollouts); });
    inspect(columns, place);
    const Json kwargs =
        layout.has_tools ? at_place(place, [&] { return tools_kwargs_of(columns); }) : Json();
    for (const auto& [name, value] : kwargs.items()) {
      if (tools_named_.size() < 1000) tools_named_.try_emplace(excerpt(name, 300), place);
    }
    const auto [entry, is_new] = by_id_.try_emplace(text_of(columns["id"]), Origin{number, {}});
    if (!is_new) {
      fail(ErrorCode::input,
           "{}: the id \"{}\" is repeated; row {} (counted from 1) has it too. Give each row its "
           "own id, or name "
           "another column with --id-field.",
           place, excerpt(entry->first), entry->second.row + 1);
    }
    if (!columns["reference"].is_null()) {
      missing_references_.clear();
    } else if (number == 0) {
      missing_references_ = explain_missing_reference(row, place, options);
    }
    const std::string text = dump_json(columns);
    const std::string print =
        has_later_field(row) ? dump_json(columns_for(Purpose::fingerprint)) : text;
    of_all_shards.add(print);
    if (number % options.shard.count == options.shard.index) {
      entry->second.index = size();
      spool_.add(text);
      fingerprint.add(print);
    }
  }
  std::erase_if(input_names_, [](const auto& names) { return names.first == names.second; });
  fingerprint_ = fingerprint.text();
  whole_fingerprint_ = of_all_shards.text();
}

ProblemRow ProblemSet::at(std::size_t index) const {
  return problem_from_columns(spool_.at(index));
}

const Json* reference_among(const Json& columns) {
  const Json& reference = columns["reference"];
  return reference.is_null() ? nullptr : &reference;
}

ProblemRow problem_from_columns(std::string_view json) {
  auto columns = std::make_shared<Json>(parse_json(json));
  ProblemRow row{.problem = problem_of(*columns), .columns = columns};
  if (const Json solution = columns->value(solution_column, Json()); !solution.is_null())
    row.solution = solution_from(solution);
  columns->erase(solution_column);
  return row;
}

std::optional<std::size_t> ProblemSet::index_of(const std::string& id) const {
  const auto entry = by_id_.find(id);
  return entry == by_id_.end() ? std::nullopt : entry->second.index;
}

}  // namespace rollmark
