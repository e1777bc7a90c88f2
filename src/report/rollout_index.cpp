#include "report/rollout_index.h"

#include <simdjson.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/seeds.h"
#include "base/strings.h"
#include "io/draw_columns.h"
#include "io/line_reader.h"
#include "io/rollout_row.h"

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

/// 1 for a user's own column of that name.
float weight_in(lazy::value draw) {
  for (const char* key : {"chance", "stands_for"}) {
    double weight = 0;
    if (draw[key].get(weight) == simdjson::SUCCESS && weight > 0) return static_cast<float>(weight);
  }
  return 1;
}

std::string spelling_of(lazy::value value) { return std::string(trimmed(value.raw_json())); }

/// A traceback has its cause in its last line.
std::string cause_in(lazy::value value) {
  const std::string_view text = value.is_null() ? "" : trimmed(value.get_string(true));
  const bool is_traceback = text.size() > most_cause_bytes && text.find("Traceback") != text.npos;
  return excerpt(is_traceback ? text.substr(text.rfind('\n') + 1) : text, most_cause_bytes);
}

class Indexer {
 public:
  explicit Indexer(const IndexRules& rules) : rules_(rules) {}

  void add(lazy::object fields, LinePlace line) {
    Row row{.size = rules_.sizes.n, .glance = {.line = line, .number = rows_++}};
    for (lazy::field field : fields) read_field(field.escaped_key(), field.value(), row);
    if (row.id.empty() || row.sample < 0 || row.size < 1)
      throw simdjson::simdjson_error(simdjson::NO_SUCH_FIELD);
    // An episode is shown by the part that has its last turn.
    if (row.last_part >= 0 && row.part != row.last_part) return;
    if (row.sample == 0) {
      close_short_group();
      open_ = {.id = row.id, .rollouts = {}, .prompt_tokens = row.prompt_tokens};
    }
    if (row.id != open_.id || row.sample != std::ssize(open_.rollouts)) return;
    if (!row.failure.empty()) {
      row.glance.has_failed = true;
      row.glance.correct.reset();
      index_.failures[row.glance.number] = std::move(row.failure);
    }
    open_.rollouts.push_back(row.glance);
    if (row.sample + 1 < row.size) return;
    // A later group of a problem replaces an earlier one.
    IndexedGroup& stored = stored_group();
    stored = std::exchange(open_, {});
  }

  RolloutIndex finish() && {
    close_short_group();
    return std::move(index_);
  }

 private:
  struct Row {
    std::string id{};
    std::int64_t sample = -1;
    std::int64_t size = 0;
    std::int64_t part = -1;
    std::int64_t last_part = -1;
    double prompt_tokens = 0;
    std::string failure{};
    Glance glance;
  };

  IndexedGroup& stored_group() {
    const auto [place, is_new] = places_.try_emplace(problem_seed(0, open_.id), places_.size());
    return is_new ? index_.groups.emplace_back() : index_.groups[place->second];
  }

  void close_short_group() {
    const GroupSizes& sizes = rules_.sizes;
    if (sizes.least == sizes.n || sizes.layout.has_steps() ||
        std::ssize(open_.rollouts) < sizes.least)
      return;
    IndexedGroup& stored = stored_group();
    if (stored.rollouts.size() <= open_.rollouts.size()) stored = std::exchange(open_, {});
  }

  void read_field(std::string_view key, lazy::value value, Row& row) {
    Glance& glance = row.glance;
    const RowLayout layout = rules_.sizes.layout;
    if (key == "id") row.id = spelling_of(value);
    if (key == "sample") row.sample = value.get_int64();
    if (key == "part" && layout.has_parts) row.part = value.get_int64();
    if (key == "last_part" && layout.has_parts) row.last_part = value.get_int64();
    if (key == "group" && layout.states_group()) row.size = value["size"].get_int64();
    if (key == group_size_field && layout.is_given) row.size = value.get_int64();
    if (key == draw_field) glance.weight = weight_in(value);
    if (key == "reward") glance.reward = number_in(value);
    if (key == "error") row.failure = cause_in(value);
    if (key == "scores") read_scores(value.get_object(), row);
    if (key == "prompt_ids" && row.sample == 0) row.prompt_tokens = length_of(value);
    if (key == "response_ids") glance.tokens = static_cast<float>(length_of(value));
    if (key == "usage" && !layout.has_ids && !value.is_null()) {
      row.prompt_tokens = number_in(value["prompt_tokens"]);
      glance.tokens = static_cast<float>(number_in(value["completion_tokens"]));
    }
  }

  void read_scores(lazy::object scores, Row& row) {
    for (lazy::field score : scores) {
      const std::size_t column = column_of(score.unescaped_key(true));
      const std::string& name = index_.rewards[column];
      double value = NAN;
      double raw = NAN;
      for (lazy::field field : score.value().get_object()) {
        const std::string_view key = field.escaped_key();
        if (key == "value") raw = value = number_in(field.value());
        if (key == "raw") raw = number_in(field.value());
        if (key == "reason" && std::isnan(value) && row.failure.empty())
          row.failure = fmt::format("the reward {} failed: {}", name, cause_in(field.value()));
      }
      index_.scores[column].resize(row.glance.number, NAN);
      index_.scores[column].push_back(value);
      std::optional<bool>& correct = row.glance.correct;
      if (rules_.verifiers.contains(name)) correct = correct.value_or(true) && raw == 1;
    }
  }

  std::size_t column_of(std::string_view name) {
    const std::size_t column = std::ranges::find(index_.rewards, name) - index_.rewards.begin();
    if (column < index_.rewards.size()) return column;
    index_.rewards.emplace_back(name);
    index_.scores.emplace_back();
    return column;
  }

  const IndexRules& rules_;
  RolloutIndex index_;
  std::uint32_t rows_ = 0;
  IndexedGroup open_;
  /// By a hash of the id.
  std::unordered_map<std::uint64_t, std::size_t> places_;
};

}  // namespace

std::optional<double> IndexedGroup::pass_rate() const {
  double right = 0;
  double wrong = 0;
  for (const Glance& rollout : rollouts) {
    if (rollout.correct) (*rollout.correct ? right : wrong) += rollout.weight;
  }
  if (right + wrong == 0) return std::nullopt;
  return right / (right + wrong);
}

double RolloutIndex::score(const Glance& rollout, std::size_t reward) const {
  return rollout.number < scores[reward].size() ? scores[reward][rollout.number] : NAN;
}

RolloutIndex index_rollouts(const File& file, const IndexRules& rules,
                            const std::stop_token& stop) {
  Indexer indexer(rules);
  const std::int64_t damaged = for_each_row(
      file, stop, [&indexer](lazy::object row, LinePlace line) { indexer.add(row, line); });
  RolloutIndex index = std::move(indexer).finish();
  index.damaged_lines = damaged;
  return index;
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
