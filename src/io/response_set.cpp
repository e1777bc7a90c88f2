#include "io/response_set.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/fingerprint.h"
#include "base/seeds.h"
#include "base/strings.h"
#include "io/columns.h"
#include "io/conversation.h"
#include "io/response_lists.h"
#include "io/rollout_row.h"
#include "io/rows.h"
#include "rollout/messages.h"

namespace rollmark {
namespace {

constexpr int most_responses_to_a_problem = 65536;

}  // namespace

/// Hashes that are equal for the rows of one problem.
struct ResponseSet::RowKeys {
  /// Where each row has an id of its own.
  std::uint64_t by_prompt;
  /// Where ids name problems.
  std::uint64_t by_id;
  /// Not so for the further parts of an agent's episode.
  bool is_response;

  bool may_name_problem() const { return by_id != by_prompt; }
};

ResponseSet::ResponseSet(const DataOptions& options, const Inspector& inspect,
                         const std::stop_token& stop)
    : options_(options) {
  Fingerprint fingerprint;
  std::deque<RowKeys> keys;
  DataOptions unlimited = options;
  unlimited.limit.reset();
  RowReader reader(unlimited);
  // The limit counts a run's problems, so that it cuts no group.
  std::int64_t counted = 0;
  bool is_in_group = false;
  for (RawRow raw; (is_in_group || counted != options.limit) && reader.next(raw);) {
    throw_if_stopped(stop);
    const Json row = raw.parse();
    const bool continues = is_in_group && continues_group(row);
    if (!continues && counted++ == options.limit) break;
    is_in_group = is_stored_rollout(row);
    const std::string place = raw.place();
    const auto add = [&](const Json& one, const std::string& json,
                         std::optional<std::int64_t> list) {
      inspect(one, place);
      keys.push_back(keys_of(one, list));
      spool_.add(fmt::format("{}{}{}", place, '\0', json));
      fingerprint.add(json);
    };
    at_place(place, [&] {
      const std::vector<Json> listed = rows_of_list(row, options);
      if (listed.empty() && raw.has_only_texts) refuse_unclear_list(row, options);
      if (listed.empty()) add(row, raw.json, std::nullopt);
      for (const Json& one : listed)
        add(one, dump_json(one), listed.size() > 1 ? std::optional(raw.index) : std::nullopt);
    });
  }
  fingerprint_ = fingerprint.text();
  form_groups(std::exchange(keys, {}));
  claim_ids(stop);
}

ResponseSet::RowKeys ResponseSet::keys_of(const Json& row, std::optional<std::int64_t> list) const {
  if (list) return {child_seed(1, *list), child_seed(1, *list), true};
  const std::vector<Message> prompt = prompt_in(row, options_);
  const auto reference = find_column(row, Meaning::reference, options_.reference_field);
  const auto id = find_column(row, Meaning::id, options_.id_field);
  const std::uint64_t task = problem_seed(problem_seed(0, dump_json(messages_to_json(prompt))),
                                          reference ? text_of(*reference->value) : "");
  const std::uint64_t by_prompt = prompt.empty() ? child_seed(2, spool_.size()) : task;
  const std::uint64_t by_id = id ? problem_seed(task, text_of(*id->value)) : by_prompt;
  if (is_stored_rollout(row)) return {by_id, by_id, is_last_part(row)};
  return {options_.id_field.empty() ? by_prompt : by_id, by_id, true};
}

void ResponseSet::form_groups(const std::deque<RowKeys>& keys) {
  std::vector<std::uint64_t> ids;
  for (const RowKeys& row : keys) {
    if (row.may_name_problem()) ids.push_back(row.by_id);
  }
  std::ranges::sort(ids);
  const bool ids_name_problems = std::ranges::adjacent_find(ids) != ids.end();

  std::unordered_map<std::uint64_t, std::uint32_t> places;
  next_.resize(keys.size());
  for (std::uint32_t row = 0; row < keys.size(); ++row) {
    const std::uint64_t key = ids_name_problems ? keys[row].by_id : keys[row].by_prompt;
    const auto [place, is_new] = places.try_emplace(key, groups_.size());
    if (is_new) groups_.push_back({.first = row, .last = row, .number = place->second});
    Members& group = groups_[place->second];
    next_[std::exchange(group.last, row)] = row;
    ++group.size;
    group.responses += keys[row].is_response ? 1 : 0;
    largest_group_ = std::max(largest_group_, group.responses);
    if (largest_group_ <= most_responses_to_a_problem) continue;
    fail(ErrorCode::input,
         "{}: its problem has over {} responses. Give the problems ids of their own, and name that "
         "column with --id-field.",
         split(spool_.at(row), '\0')[0], most_responses_to_a_problem);
  }
}

/// Also drops the groups of other shards, which have taken their ids by then.
void ResponseSet::claim_ids(const std::stop_token& stop) {
  constexpr std::uint32_t of_other_shard = UINT32_MAX;
  std::uint32_t kept = 0;
  for (Members group : groups_) {
    throw_if_stopped(stop);
    const bool is_own = std::cmp_equal(group.number % options_.shard.count, options_.shard.index);
    const Json first = row_at(group.first);
    const auto key = [&] { return problem_seed(0, text_of(id_of(group, first))); };
    while (!by_id_.try_emplace(key(), is_own ? kept : of_other_shard).second) ++group.suffixes;
    if (is_own) groups_[kept++] = group;
  }
  groups_.resize(kept);
}

Json ResponseSet::id_of(const Members& group, const Json& first_row) const {
  const auto own = find_column(first_row, Meaning::id, options_.id_field);
  Json id = own ? *own->value : Json(group.number);
  for (int i = 0; i < group.suffixes; ++i) id = fmt::format("{}/{}", text_of(id), group.number);
  return id;
}

Json ResponseSet::row_at(std::uint32_t row) const {
  const std::string text = spool_.at(row);
  return parse_json(std::string_view(text).substr(text.find('\0') + 1));
}

std::optional<std::size_t> ResponseSet::index_of(const std::string& id) const {
  const auto found = by_id_.find(problem_seed(0, id));
  if (found == by_id_.end() || found->second >= size()) return std::nullopt;
  return found->second;
}

ResponseSet::Rows ResponseSet::at(std::size_t index) const {
  const Members& group = groups_[index];
  Rows found{.id = nullptr, .place = spool_.at(group.first), .rows = {}};
  found.place.resize(found.place.find('\0'));
  for (std::uint32_t row = group.first; found.rows.size() < group.size; row = next_[row])
    found.rows.push_back(std::make_shared<const Json>(row_at(row)));
  found.id = std::make_shared<const Json>(id_of(group, *found.rows[0]));
  return found;
}

}  // namespace rollmark
