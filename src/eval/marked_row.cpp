#include "eval/marked_row.h"

#include <map>

#include "base/seeds.h"

namespace rollmark {

Sample::Sample(std::vector<MarkedRow> all, std::uint64_t seed) : rows(std::move(all)) {
  std::erase_if(rows, [](const MarkedRow& row) { return row.values.empty(); });
  const auto key_of = [seed](const MarkedRow& row) {
    return child_seed(seed, row.labels->prompt_key);
  };
  std::map<std::uint64_t, std::size_t> numbers;
  for (const MarkedRow& row : rows) numbers[key_of(row)] = 0;
  for (auto& [key, number] : numbers) number = prompts++;
  for (MarkedRow& row : rows) row.prompt = numbers[key_of(row)];
}

}  // namespace rollmark
