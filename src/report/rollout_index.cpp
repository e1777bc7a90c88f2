#include "report/rollout_index.h"

#include <simdjson.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "io/line_reader.h"

namespace rollmark {
namespace {

namespace lazy = simdjson::ondemand;

constexpr std::size_t most_cause_bytes = 400;

/// Gives `take` each whole line as an object, and counts the lines that it cannot read.
std::int64_t for_each_row(const File& file, const std::stop_token& stop,
                          const std::function<void(lazy::object, LinePlace)>& take) {
  const std::uint64_t size = file.size();
  std::uint64_t fetched = 0;
  const auto fetch = [&](std::span<char> into) {
    into = into.first(std::min<std::uint64_t>(into.size(), size - fetched));
    file.read_at(std::exchange(fetched, fetched + into.size()), into);
    return into.size();
  };
  LineReader lines(fetch, std::numeric_limits<std::size_t>::max());
  lazy::parser parser;
  std::string padded;
  LinePlace place;
  std::int64_t damaged = 0;
  for (auto line = lines.next(); line && line->ends_with('\n'); line = lines.next()) {
    throw_if_stopped(stop);
    place = {.offset = place.offset + place.size, .size = line->size()};
    if (trimmed(*line).empty()) continue;
    padded.reserve(line->size() + simdjson::SIMDJSON_PADDING);
    padded = *line;
    try {
      lazy::document document = parser.iterate(padded);
      take(document.get_object(), place);
    } catch (const simdjson::simdjson_error&) {
      ++damaged;
    }
  }
  return damaged;
}

double number_in(lazy::value value) { return value.is_null() ? NAN : value.get_double().value(); }

double length_of(lazy::value list) {
  return list.is_null() ? NAN : static_cast<double>(list.count_elements().value());
}

std::string spelling_of(lazy::value value) { return std::string(trimmed(value.raw_json())); }

std::string cause_in(lazy::value value) {
  return value.is_null() ? "" : excerpt(value.get_string(true), most_cause_bytes);
}

class Indexer {
 public:
  explicit Indexer(int n) : n_(n) {}

  void add(lazy::object fields, LinePlace line) {
    Row row{.size = n_, .glance = {.line = line}};
    for (lazy::field field : fields) read_field(field.escaped_key(), field.value(), row);
    if (row.id.empty() || row.sample < 0 || row.size < 1)
      throw simdjson::simdjson_error(simdjson::NO_SUCH_FIELD);
    // An episode is shown by the part that has its last turn.
    if (row.last_part >= 0 && row.part != row.last_part) return;
    if (row.sample == 0) open_ = {.id = row.id, .rollouts = {}};
    if (row.id != open_.id || row.sample != std::ssize(open_.rollouts)) return;
    open_.rollouts.push_back(std::move(row.glance));
    if (row.sample + 1 < row.size) return;
    // A later group of a problem replaces an earlier one.
    const auto [place, is_new] = places_.try_emplace(row.id, index.groups.size());
    (is_new ? index.groups.emplace_back() : index.groups[place->second]) = std::exchange(open_, {});
  }

  RolloutIndex index;

 private:
  struct Row {
    std::string id{};
    std::int64_t sample = -1;
    std::int64_t size = 0;
    std::int64_t part = -1;
    std::int64_t last_part = -1;
    Glance glance;
  };

  void read_field(std::string_view key, lazy::value value, Row& row) {
    Glance& glance = row.glance;
    if (key == "id") row.id = spelling_of(value);
    if (key == "sample") row.sample = value.get_int64();
    // In a run with no agent, these are an input's columns, of any type.
    if (key == "part" && value.get(row.part) != simdjson::SUCCESS) row.part = -1;
    if (key == "last_part" && value.get(row.last_part) != simdjson::SUCCESS) row.last_part = -1;
    if (key == "group" && n_ == 0) row.size = value["size"].get_int64();
    if (key == "reward") glance.reward = number_in(value);
    if (key == "error") glance.failure = cause_in(value);
    if (key == "scores") read_scores(value.get_object(), glance);
    if (key == "prompt_ids" && row.sample == 0) glance.prompt_tokens = length_of(value);
    if (key == "response_ids") glance.tokens = length_of(value);
    // Only a chat API's rows have no ids. In any other, `usage` is an input column.
    if (key == "usage" && std::isnan(glance.tokens)) {
      glance.prompt_tokens = number_in(value["prompt_tokens"]);
      glance.tokens = number_in(value["completion_tokens"]);
    }
  }

  void read_scores(lazy::object scores, Glance& glance) {
    for (lazy::field score : scores) {
      const std::size_t column = column_of(score.unescaped_key(true));
      glance.scores.resize(index.rewards.size(), NAN);
      for (lazy::field field : score.value().get_object()) {
        const std::string_view key = field.escaped_key();
        if (key == "value") glance.scores[column] = number_in(field.value());
        if (key != "reason" || !std::isnan(glance.scores[column]) || !glance.failure.empty())
          continue;
        glance.failure =
            fmt::format("the reward {} failed: {}", index.rewards[column], cause_in(field.value()));
      }
    }
  }

  std::size_t column_of(std::string_view name) {
    const std::size_t column = std::ranges::find(index.rewards, name) - index.rewards.begin();
    if (column == index.rewards.size()) index.rewards.emplace_back(name);
    return column;
  }

  int n_;
  IndexedGroup open_;
  std::unordered_map<std::string, std::size_t> places_;
};

}  // namespace

RolloutIndex index_rollouts(const File& file, int n, const std::stop_token& stop) {
  Indexer indexer(n);
  indexer.index.damaged_lines = for_each_row(
      file, stop, [&indexer](lazy::object row, LinePlace line) { indexer.add(row, line); });
  return std::move(indexer.index);
}

std::unordered_map<std::string, LinePlace> index_trees(const File& file,
                                                       const std::stop_token& stop) {
  std::unordered_map<std::string, LinePlace> places;
  for_each_row(file, stop, [&places](lazy::object row, LinePlace line) {
    places[spelling_of(row["id"])] = line;
  });
  return places;
}

Json read_row(const File& file, const LinePlace& line) {
  return parse_json(file.read_at(line.offset, line.size));
}

Json unless_damaged(const std::function<Json()>& read) {
  try {
    return read();
  } catch (const Json::exception&) {
    return nullptr;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::input) throw;
    return nullptr;
  }
}

}  // namespace rollmark
