// Prose, cut into words and pieces of math.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "math/word_list.h"

namespace rollmark::math {

struct Piece {
  enum class Type {
    word,    ///< In lower case.
    math,    ///< Without its delimiters.
    mark,    ///< A comma, a colon or a semicolon.
    stop,    ///< The end of a sentence: ".", "!" or "?".
    line,    ///< A line break.
    bullet,  ///< The start of an item of a list.
    anchor,  ///< See `prose_anchor`.
  };

  Type type;
  std::string text{};
  bool is_bold = false;

  bool is_math() const { return type == Type::math; }
  bool is_mark(char mark) const { return type == Type::mark && text[0] == mark; }
  bool is_word(WordList list) const { return type == Type::word && list.has(text); }
  bool ends_sentence() const { return type == Type::stop || type == Type::line; }
};

using Pieces = std::span<const Piece>;

/// The piece at an index, or a full stop outside the pieces.
const Piece& piece_at(Pieces pieces, std::size_t index);
Pieces first_few(Pieces pieces, std::size_t count);
bool has_word(Pieces pieces, WordList list);
bool has_math(Pieces pieces);

/// Put this into a text to find a place again among its pieces.
inline constexpr std::string_view prose_anchor = " \x01 ";

/// Markdown, tags and remarks in brackets leave no pieces.
std::vector<Piece> read_prose(std::string_view text);

}  // namespace rollmark::math
