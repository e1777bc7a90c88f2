#pragma once

#include <array>
#include <set>
#include <string>
#include <vector>

#include "rollmark/problem.h"
#include "rollmark/tokenizer.h"

namespace rollmark {

/// Put this after a text to learn which token ends it. It is not encoded.
inline constexpr std::string_view place_mark = "\uFDD1";

struct MarkedTokens {
  std::vector<Token> ids;
  /// For each mark, the last token before it.
  std::vector<int> places;
};

/// Throws if a text, or the parts of one together, are too long to give to a model.
void check_text_size(std::size_t bytes);

/// Encodes texts in which some parts are under review, and must not act as special tokens.
/// The whole is still encoded at once, so tokens that span a part's edge stay as they are.
/// Thread-safe.
class Quoting {
 public:
  explicit Quoting(Tokenizer tokenizer);

  /// From now on, also breaks up the added tokens in `tags` that are not special ones.
  void add_tags(std::string_view tags);
  /// The same for every added token, and for any other text.
  void add_all_tags();
  void add_spelling(const std::string& spelling);
  /// Whether it is an added token, special or not, and no mere white space.
  bool is_tag(Token id) const;

  /// The text in a form in which no special token and no mark is found. Throws if it is too long.
  std::string quoted(std::string_view text) const;
  std::vector<Message> quoted(std::vector<Message> messages) const;

  /// Encodes a text that holds quoted parts. Nothing is added around it.
  MarkedTokens encode(std::string_view text) const;
  /// Encodes a text that is all under review.
  std::vector<Token> encode_plain(std::string_view text) const { return encode(quoted(text)).ids; }
  /// The tokens that `text` adds to `context`. Alone, it may be spelled with others.
  std::vector<Token> continuation(const std::string& context, const std::string& text) const;

 private:
  bool starts_special(std::string_view text) const;

  Tokenizer tokenizer_;
  std::set<std::string, std::less<>> spellings_;
  /// By first byte, the lengths of the spellings.
  std::array<std::set<std::size_t>, 256> lengths_;
};

}  // namespace rollmark
