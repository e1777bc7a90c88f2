// A value as a sentence gives it.
#pragma once

#include <optional>
#include <string>

#include "math/find/prose.h"

namespace rollmark::math {

struct Mention {
  /// With its unit, the rest of its list, and any second guess after an "or".
  std::string text;
  /// The pieces that it covers.
  std::size_t start = 0;
  std::size_t end = 0;
  /// The words after it reject it, or make another value of it.
  bool is_void = false;
};

/// The mention that starts at a piece of math. After a preposition, a comma ends it.
Mention mention_at(Pieces pieces, std::size_t start);

/// The math at a place, with the words of its unit.
std::string with_unit(Pieces pieces, std::size_t at);

bool is_unit(const Piece& piece);
/// A word that may say what the number before it counts.
bool is_noun(const Piece& piece);

/// A few words that end their clause, as an answer. Nothing for words that judge an answer and
/// give none, such as "correct".
std::optional<std::string> words_at(Pieces pieces, std::size_t start);

/// A word that links a subject to its value: is, equals, gives.
bool is_copula(const Piece& piece);

/// A word between a copula and its value: indeed, exactly, about.
bool is_filler(const Piece& piece);

/// Whether the pieces wonder, suppose, plan or give up, and so commit to nothing.
bool is_tentative(Pieces pieces);

}  // namespace rollmark::math
