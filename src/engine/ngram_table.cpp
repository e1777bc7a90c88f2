#include "engine/ngram_table.h"

#include "base/seeds.h"

namespace rollmark {
namespace {

constexpr std::size_t table_entries = 1 << 19;
/// The weight of the latest guess in a chance.
constexpr double adaptation = 1.0 / 16;

std::uint64_t hash_of_run(std::span<const Token> run) {
  std::uint64_t hash = run.size();
  for (const Token token : run) hash = hash * 0x9e3779b97f4a7c15 + token;
  return child_seed(hash, 0);
}

std::uint16_t check_of(std::uint64_t hash) { return (hash >> 48) | 1U; }

}  // namespace

std::optional<NgramTable::Match> NgramTable::match(std::span<const Token> tokens) const {
  for (std::size_t i = 0; i < lengths.size() && !entries_.empty(); ++i) {
    if (tokens.size() < lengths[i]) continue;
    const std::uint64_t hash = hash_of_run(tokens.last(lengths[i]));
    const Entry& entry = entries_[hash % table_entries];
    if (entry.check == check_of(hash))
      return Match{entry.next, 2 * i + (entry.is_confirmed ? 1 : 0)};
  }
  return std::nullopt;
}

std::optional<Guess> NgramTable::guess_after(std::span<const Token> tokens) const {
  const std::optional<Match> found = match(tokens);
  if (!found) return std::nullopt;
  return Guess{found->token, chances_[found->kind]};
}

void NgramTable::grade(std::span<const Token> tokens) {
  const std::optional<Match> found = match(tokens.first(tokens.size() - 1));
  if (!found) return;
  double& chance = chances_[found->kind];
  chance += adaptation * ((found->token == tokens.back() ? 1 : 0) - chance);
}

void NgramTable::learn(std::span<const Token> tokens) {
  entries_.resize(table_entries);
  const std::span<const Token> before = tokens.first(tokens.size() - 1);
  for (const std::size_t length : lengths) {
    if (before.size() < length) continue;
    const std::uint64_t hash = hash_of_run(before.last(length));
    Entry& entry = entries_[hash % table_entries];
    const bool repeats = entry.check == check_of(hash) && entry.next == tokens.back();
    entry = {.check = check_of(hash), .is_confirmed = repeats, .next = tokens.back()};
  }
}

}  // namespace rollmark
