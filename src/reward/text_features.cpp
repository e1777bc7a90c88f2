#include "reward/text_features.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>
#include <vector>

#include "base/strings.h"

namespace rollmark {
namespace {

enum class Kind : std::uint8_t { space, word, other };

/// Word characters lie from each edge of an even index up to the next edge.
constexpr char32_t word_edges[] = {
#include "reward/word_edges.inc"
};

bool is_space(char32_t code) {
  constexpr std::u32string_view singles = U" \u0085\u00A0\u1680\u2028\u2029\u202F\u205F\u3000";
  return (code >= 0x09 && code <= 0x0D) || (code >= 0x2000 && code <= 0x200A) ||
         singles.find(code) != singles.npos;
}

Kind look_up(char32_t code) {
  if (is_space(code)) return Kind::space;
  const auto edges_passed = std::ranges::upper_bound(word_edges, code) - std::begin(word_edges);
  return edges_passed % 2 == 1 ? Kind::word : Kind::other;
}

/// The characters of up to two bytes, which most text consists of.
const auto common_kinds = [] {
  std::array<Kind, 0x800> kinds{};
  for (char32_t code = 0; code < kinds.size(); ++code) kinds[code] = look_up(code);
  return kinds;
}();

/// Reads the character at `at`, and moves past it.
char32_t next_code(std::string_view text, std::size_t& at) {
  const auto first = static_cast<unsigned char>(text[at++]);
  if (first < 0x80) return first;
  const int length = std::countl_one(first);
  char32_t code = first & (0xFFU >> length);
  for (int i = 1; i < length && at < text.size(); ++i) code = code << 6U | (text[at++] & 0x3FU);
  return code;
}

struct Word {
  std::string_view text;
  std::uint64_t hash;
};

/// FNV-1a's constants.
constexpr std::uint64_t hash_start = 0xCBF29CE484222325;
constexpr std::uint64_t hash_factor = 0x100000001B3;

std::vector<Word> words_of(std::string_view text) {
  std::vector<Word> words;
  words.reserve(text.size() / 3);
  Kind current = Kind::space;
  std::size_t start = 0;
  std::uint64_t hash = hash_start;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t here = at;
    const char32_t code = next_code(text, at);
    const Kind kind = code < common_kinds.size() ? common_kinds[code] : look_up(code);
    if (kind != current) {
      if (current != Kind::space) words.push_back({text.substr(start, here - start), hash});
      current = kind;
      start = here;
      hash = hash_start;
    }
    hash = (hash ^ code) * hash_factor;
  }
  if (current != Kind::space) words.push_back({text.substr(start), hash});
  return words;
}

/// An open-addressed table of where each trigram was first seen: a node for each would take most
/// of the time.
std::size_t count_unique_trigrams(std::span<const Word> words) {
  constexpr std::uint32_t unused = UINT32_MAX;
  constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  std::vector<std::uint32_t> table(std::bit_ceil(3 * words.size()), unused);
  const auto are_equal = [&](std::size_t one, std::size_t other) {
    return std::ranges::equal(
        words.subspan(one, 3), words.subspan(other, 3),
        [](const Word& a, const Word& b) { return a.hash == b.hash && a.text == b.text; });
  };
  std::size_t unique = 0;
  for (std::uint32_t first = 0; first + 2 < words.size(); ++first) {
    std::uint64_t hash = 0;
    for (const Word& word : words.subspan(first, 3)) hash = (hash + word.hash) * golden_ratio;
    std::size_t slot = (hash >> 32U) & (table.size() - 1);
    while (table[slot] != unused && !are_equal(table[slot], first))
      slot = (slot + 1) & (table.size() - 1);
    if (table[slot] != unused) continue;
    table[slot] = first;
    ++unique;
  }
  return unique;
}

}  // namespace

TextFeatures text_features(std::string_view text) {
  const std::vector<Word> words = words_of(text);
  const auto count = static_cast<double>(words.size());
  TextFeatures features{.token_count = std::ssize(words), .length_incentive = count / 100};
  if (words.size() >= 3) {
    features.unique_trigram_ratio = static_cast<double>(count_unique_trigrams(words)) / (count - 2);
  }
  return features;
}

std::string_view cut_at_roles(std::string_view text, std::span<const std::string> roles) {
  text = trimmed(text, " \n");
  std::size_t end = text.size();
  for (const std::string& role : roles) end = std::min(end, text.find(role));
  for (const char* stop : {"\n\n\n\n", "\n\n--", "\n\n____"}) end = std::min(end, text.find(stop));
  return trimmed(text.substr(0, end), " \n");
}

std::string with_single_spaces(std::string_view text) {
  std::string result;
  bool is_space_due = false;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t start = at;
    if (is_space(next_code(text, at))) {
      is_space_due = !result.empty();
      continue;
    }
    if (std::exchange(is_space_due, false)) result += ' ';
    result += text.substr(start, at - start);
  }
  return result;
}

}  // namespace rollmark
