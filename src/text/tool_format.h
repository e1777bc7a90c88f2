#pragma once

#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <vector>

#include "rollmark/config.h"
#include "text/calls/call_parser.h"
#include "text/quoting.h"
#include "text/tool_template.h"

namespace rollmark {

/// Reads the calls in sampled ids, and gives the ids that carry the replies to a turn. It knows no
/// model family: all comes from the chat template. Thread-safe.
class ToolFormat {
 public:
  /// `chat` has a template and any tools' schemas, and `end_tokens` are the model's. Throws, with a
  /// remedy, if the template cannot hold a conversation with tools.
  ToolFormat(const ChatFormat& chat, const ToolOptions& options, std::vector<Token> end_tokens);

  /// What the user should know about the template, a line each.
  std::vector<std::string> notes() const;

  /// `before` are the ids that precede the turn. In a turn that `is_cut`, no call counts.
  ParsedTurn parse(std::span<const Token> before, std::span<const Token> sampled,
                   bool is_cut) const;
  /// Whether a turn may have calls or channels.
  bool takes_turns_apart() const { return !chat_.tools().is_null() || parser_.name() == "gpt-oss"; }
  /// The turn as a message that the template shows as it was written.
  Message message(const ParsedTurn& turn, std::span<const Token> sampled) const;

  /// What follows `sampled`, the turn of the last exchange: the rest of its close, the replies and
  /// the start of the next turn, up to `most` ids. No tag in a reply becomes a special or an added
  /// token.
  std::vector<Token> results_after(std::span<const Token> sampled, std::span<const Message> prompt,
                                   std::span<const Exchange> exchanges, std::size_t most) const;

  /// A conversation that a client wrote, and the start of the assistant's turn. No tag becomes a
  /// token in what follows the assistant's first message, but for the assistant's own.
  std::vector<Token> encode_history(std::span<const Message> messages) const;

  /// The ids of a text that goes on from earlier ids. Its tags become tokens.
  std::vector<Token> continuation(const std::string& text) const {
    return quoting_.continuation("\n", text);
  }

  /// With special tokens spelled out, but without the one that ends the turn.
  std::string text_of_turn(std::span<const Token> sampled) const;

 private:
  std::string choose_parser(const std::string& given) const;
  bool ends_turn(Token id) const;
  std::span<const Token> without_end(std::span<const Token> sampled) const;
  std::size_t size_of_shared_close(const std::string& gap, const std::string& close,
                                   bool has_ended) const;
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
