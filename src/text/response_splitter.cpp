#include "text/response_splitter.h"

#include <algorithm>

#include "base/strings.h"
#include "rollout/conversation_state.h"
#include "rollout/reasoning.h"

namespace rollmark {
namespace {

/// Enough for a tag that is spelled letter by letter.
constexpr std::size_t tag_tokens = 32;

struct LastTurn {
  std::span<const Token> before;
  std::vector<Token> ids;
  /// The start of `ids` that the model was given.
  std::span<const Token> prefill;
};

LastTurn last_turn_of(const Sequence& sequence) {
  const auto& segments = sequence.segments();
  for (std::size_t at = segments.size(); at-- > 1;) {
    // A solution that was given as text has no sampled segment.
    if (segments[at]->origin != Origin::sampled && at > 1) continue;
    const std::span<const Token> prefill = at == 2 ? prefill_of(sequence) : std::span<Token>();
    const std::span<const Token> before = segments[prefill.empty() ? at - 1 : 0]->ids;
    return {before.last(std::min(before.size(), tag_tokens)), turn_at(sequence, at), prefill};
  }
  return {};
}

/// The length of the start of a stop text that closes what came before: </answer>, } or a full
/// stop.
std::size_t closing_size(std::string_view stop) {
  const std::string_view visible = trimmed(stop);
  if (visible.starts_with("</") || visible.starts_with("[/")) return stop.size();
  std::string_view rest = stop;
  for (bool took = true; took;) {
    took = std::ranges::any_of(std::array{"}", ")", "]", "\\)", "\\]", "$", ".", "**"},
                               [&rest](std::string_view closer) { return consume(rest, closer); });
  }
  return stop.size() - rest.size();
}

}  // namespace

ResponseSplitter::ResponseSplitter(std::optional<Tokenizer> tokenizer,
                                   const SamplingOptions& sampling)
    : tokenizer_(std::move(tokenizer)), stop_texts_(sampling.stop), stop_ids_(sampling.stop_ids) {
  if (!tokenizer_) return;
  std::vector<std::string_view> spellings(channel_tags.begin(), channel_tags.end());
  for (const ReasoningTags& tags : reasoning_tags)
    spellings.insert(spellings.end(), {tags.open, tags.close});
  for (const std::string_view spelling : spellings) {
    for (const Token id : tokenizer_->encode(spelling)) {
      if (tokenizer_->bytes(id) == spelling && tokenizer_->decode({&id, 1}).empty())
        tags_[id] = spelling;
    }
  }
}

std::string ResponseSplitter::final_response(const Sequence& sequence,
                                             const std::string& response) const {
  const LastTurn turn = last_turn_of(sequence);
  const std::size_t given =
      tokenizer_ ? with_tags(turn.prefill, tokenizer_->decode(turn.prefill)).size() : 0;
  const std::string text = without_stop(with_tags(turn.ids, response), turn.ids, given);
  return std::string(after_reasoning(text, starts_in_reasoning(sequence)));
}

bool ResponseSplitter::starts_in_reasoning(const Sequence& sequence) const {
  const std::span<const Token> before = last_turn_of(sequence).before;
  return tokenizer_ && opens_reasoning(tokenizer_->decode(before, /*skip_special=*/false));
}

std::string ResponseSplitter::with_tags(std::span<const Token> turn,
                                        const std::string& response) const {
  const auto is_tag = [this](Token id) { return tags_.contains(id); };
  if (!tokenizer_ || std::ranges::none_of(turn, is_tag)) return response;
  if (tokenizer_->decode(turn) != response) {
    // Not every vocabulary marks its end token as special.
    turn = turn.first(turn.size() - 1);
    // A turn that had its calls or its channels taken out has kept its other tags.
    if (tokenizer_->decode(turn) != response) return response;
  }
  std::string text;
  for (auto start = turn.begin(); start != turn.end();) {
    const auto tag = std::find_if(start, turn.end(), is_tag);
    text += tokenizer_->decode({start, tag});
    // Other families end their turns with this tag too.
    const bool is_last =
        tag == turn.end() || (tag + 1 == turn.end() && tags_.at(*tag) == "<|end|>");
    if (is_last) break;
    text += tags_.at(*tag);
    start = tag + 1;
  }
  return text;
}

std::string ResponseSplitter::without_stop(std::string text, std::span<const Token> turn,
                                           std::size_t given) const {
  std::size_t start = text.size();
  std::size_t kept = 0;
  const auto note = [&](std::size_t at, std::string_view stop) {
    if (at >= start) return;
    start = at;
    kept = closing_size(stop);
  };
  for (const std::string& stop : stop_texts_) note(text.find(stop, given), stop);
  if (tokenizer_ && !turn.empty() && std::ranges::count(stop_ids_, turn.back()) > 0) {
    const std::string stop = tokenizer_->decode(turn.last(1));
    if (text.ends_with(stop)) note(text.size() - stop.size(), stop);
  }
  text.resize(start + kept);
  return text;
}

}  // namespace rollmark
