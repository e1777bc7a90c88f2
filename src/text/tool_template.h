#pragma once

#include <span>
#include <string>
#include <vector>

#include "rollout/tool_call.h"
#include "text/chat_format.h"

namespace rollmark {

/// One turn's calls, if it has any, and the messages up to the next turn.
struct Exchange {
  std::vector<ToolCall> calls;
  std::vector<Message> replies;
};

/// Asks a chat template what it writes between two turns of the assistant.
///
/// Each turn of the assistant is replaced by a stand-in that holds a mark, and only what follows
/// the last mark is used. So it does not matter what the template does to earlier turns, or to
/// the text that was sampled. Thread-safe.
class ToolTemplate {
 public:
  /// Must not occur in a name or a result.
  static constexpr std::string_view mark = "RmStandIn";

  /// Throws, with a remedy, if the chat has tools and the template refuses or drops their results.
  explicit ToolTemplate(const ChatFormat& chat);

  /// The name of the parser that reads the template's own calls. Empty if none does.
  const std::string& parser() const { return parser_; }
  /// If not, a call has to stay in its message's content.
  bool shows_calls() const { return !style_.is_in_content; }
  /// What the template writes for a user's message and its tools.
  std::string sample_prompt() const;

  /// The messages as a list, with their calls in the form that the template reads.
  Json styled(std::span<const Message> messages) const;

  /// Each gives what follows the last turn's mark.
  /// To the end of a conversation that stops there:
  std::string to_end(std::span<const Message> prompt, std::span<const Exchange> exchanges) const;
  /// To the first reply. Throws if the template drops any.
  std::string to_results(std::span<const Message> prompt,
                         std::span<const Exchange> exchanges) const;
  /// Through the replies, to the start of the assistant's next turn:
  std::string to_next_turn(std::span<const Message> prompt,
                           std::span<const Exchange> exchanges) const;

  /// A conversation to try the template on, with that many calls.
  static std::vector<Message> sample_messages();
  std::vector<Exchange> sample_exchanges(int calls) const;

 private:
  /// How a template wants a message with calls.
  struct Style {
    bool has_null_content = false;
    bool has_text_arguments = false;
    bool is_in_content = false;
    bool takes_one_call = false;
  };

  void choose_style();
  std::string parser_of(std::string_view rendered) const;
  Json stand_in(std::span<const ToolCall> calls) const;
  /// `last_replies` stand in place of the last exchange's.
  std::string render(std::span<const Message> prompt, std::span<const Exchange> exchanges,
                     std::span<const Message> last_replies) const;

  const ChatFormat& chat_;
  Style style_;
  std::string parser_;
};

}  // namespace rollmark
