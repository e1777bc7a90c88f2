#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace rollmark::math {

/// Words with spaces between them. Prose asks many lists about each of its words, so a literal
/// gets a Bloom filter when it is compiled, which settles most of those questions.
class WordList {
 public:
  template <std::size_t size>
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): the type of a literal.
  consteval WordList(const char (&words)[size]) : words_(words, size - 1), filter_{} {
    for (std::size_t at = 0; at < words_.size();) {
      const std::string_view word = words_.substr(at, words_.find(' ', at) - at);
      filter_[0] |= first_bit(word);
      filter_[1] |= last_bit(word);
      at += word.size() + 1;
    }
  }
  constexpr WordList(std::string_view words) : words_(words) {}

  constexpr bool has(std::string_view word) const {
    return !word.empty() && (filter_[0] & first_bit(word)) != 0 &&
           (filter_[1] & last_bit(word)) != 0 && search(words_, word);
  }

 private:
  static constexpr std::uint64_t bit(char letter, std::size_t salt) {
    return 1ULL << (static_cast<unsigned char>(letter) + salt) % 64;
  }
  static constexpr std::uint64_t first_bit(std::string_view word) {
    return bit(word.front(), 19 * word.size());
  }
  static constexpr std::uint64_t last_bit(std::string_view word) {
    return bit(word.back(), 11UL * static_cast<unsigned char>(word[word.size() / 2]));
  }

  static constexpr bool search(std::string_view list, std::string_view word) {
    for (auto at = list.find(word[0]); at != list.npos; at = list.find(word[0], at + 1)) {
      const std::size_t end = at + word.size();
      const bool fits =
          (at == 0 || list[at - 1] == ' ') && (end >= list.size() || list[end] == ' ');
      if (fits && list.substr(at, word.size()) == word) return true;
    }
    return false;
  }

  std::string_view words_;
  std::array<std::uint64_t, 2> filter_{~0ULL, ~0ULL};
};

constexpr bool is_listed(std::string_view word, WordList list) { return list.has(word); }

}  // namespace rollmark::math
