#include "io/draw_columns.h"

#include <nlohmann/json.hpp>

namespace rollmark {

Json draw_to_json(const DrawRecord& draw) {
  Json fields = {
      {"number", draw.number}, {"first_round", draw.first_round}, {"stands_for", draw.stands_for}};
  if (draw.votes) fields["votes"] = *draw.votes;
  if (draw.answer) fields["answer"] = *draw.answer;
  if (draw.chance) fields["chance"] = *draw.chance;
  return fields;
}

std::optional<DrawRecord> stored_draw(const Json& row) {
  constexpr std::int64_t most_draws = 1 << 18;
  if (!row.contains(draw_field) || !row.contains("response_ids")) return std::nullopt;
  const std::int64_t stands_for = count_at(row, "/draw/stands_for");
  if (stands_for < 1 || stands_for > most_draws) return std::nullopt;
  DrawRecord draw{.number = static_cast<int>(count_at(row, "/draw/number")),
                  .first_round = static_cast<int>(count_at(row, "/draw/first_round")),
                  .stands_for = static_cast<int>(stands_for)};
  // Those who read a row back need no more of it than its weight.
  if (row[draw_field].contains("chance")) draw.chance = number_of(row[draw_field]["chance"]);
  return draw;
}

}  // namespace rollmark
