#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "rollmark/sequence.h"

namespace rollmark {

struct Guess {
  Token token;
  /// How often such guesses have lately been right.
  double chance;
};

/// Remembers which token last followed each run of a few tokens, in any sequence. Its size is
/// fixed, so later runs replace earlier ones.
class NgramTable {
 public:
  /// By the longest run that it knows.
  std::optional<Guess> guess_after(std::span<const Token> tokens) const;
  /// Records that the last token followed the others.
  void learn(std::span<const Token> tokens);
  /// Notes whether the last token would have been guessed. Call it before `learn`.
  void grade(std::span<const Token> tokens);

 private:
  static constexpr std::array<std::size_t, 4> lengths{12, 6, 3, 2};

  struct Entry {
    /// A part of the run's hash. 0 marks an empty entry.
    std::uint16_t check = 0;
    /// The same token has followed twice in a row.
    bool is_confirmed = false;
    Token next = 0;
  };

  struct Match {
    Token token;
    std::size_t kind;
  };

  std::optional<Match> match(std::span<const Token> tokens) const;

  /// Empty until it learns.
  std::vector<Entry> entries_;
  /// For each kind of match: each length, unconfirmed and then confirmed.
  std::array<double, 2 * lengths.size()> chances_{0.6, 0.7, 0.4, 0.5, 0.15, 0.3, 0.1, 0.15};
};

}  // namespace rollmark
