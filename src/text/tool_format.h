#pragma once

#include <span>
#include <string>
#include <vector>

#include "rollmark/config.h"
#include "text/calls/call_parser.h"
#include "text/quoting.h"
#include "text/tool_template.h"

namespace rollmark {

/// Reads the calls in sampled ids, and gives the ids that carry their results. It knows no model
/// family: all comes from the chat template. Thread-safe.
class ToolFormat {
 public:
  /// `chat` has a template and the tools' schemas, and `end_tokens` are the model's. Throws, with a
  /// remedy, if the template cannot hold a conversation with tools.
  ToolFormat(const ChatFormat& chat, const ToolOptions& options, std::vector<Token> end_tokens);

  /// What the user should know about the template, a line each.
  std::vector<std::string> notes() const;

  /// `before` are the ids that precede the turn. In a turn that `is_cut`, no call counts.
  ParsedTurn parse(std::span<const Token> before, std::span<const Token> sampled,
                   bool is_cut) const;
  /// The turn as a message that the template shows as it was written.
  Message message(const ParsedTurn& turn, std::span<const Token> sampled) const;

  /// What follows `sampled`, the turn of the last exchange: the rest of its close, the results and
  /// the start of the next turn, up to `most` ids. No tag in a result becomes a special or an added
  /// token.
  std::vector<Token> results_after(std::span<const Token> sampled, std::span<const Message> prompt,
                                   std::span<const Exchange> exchanges, std::size_t most) const;

 private:
  std::string choose_parser(const std::string& given) const;
  bool ends_turn(Token id) const;
  std::span<const Token> without_end(std::span<const Token> sampled) const;
  /// With special tokens spelled out, but without the one that ends the turn.
  std::string text_of_turn(std::span<const Token> sampled) const;
  /// Where the first end token of a text starts, and its spelling.
  std::pair<std::size_t, std::string> first_end_in(std::string_view text) const;
  std::size_t size_already_written(std::span<const Token> sampled, std::span<const Message> prompt,
                                   std::span<const Exchange> exchanges) const;

  const ChatFormat& chat_;
  ToolTemplate template_;
  Quoting quoting_;
  CallParser parser_;
  std::vector<Token> end_tokens_;
  std::string plain_close_;
};

}  // namespace rollmark
