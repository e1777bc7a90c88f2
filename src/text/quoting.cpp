#include "text/quoting.h"

#include <algorithm>
#include <cstring>

#include "base/fail.h"
#include "base/strings.h"
#include "text/tokenizer_impl.h"

namespace rollmark {
namespace {

/// Breaks a spelling up, and is dropped once special tokens have been looked for.
/// Like the mark, it is one of the characters that Unicode reserves for a program's own use.
constexpr std::string_view breaker = "\uFDD0";
constexpr char32_t breaker_code = U'\uFDD0';

/// Half a million tokens. Encoding takes a hundred times a text's size in memory.
constexpr std::size_t most_bytes = 2 << 20;

}  // namespace

void check_text_size(std::size_t bytes) {
  if (bytes <= most_bytes) return;
  fail(ErrorCode::capacity,
       "a text for a model may have {} MiB, and this has {} bytes. Shorten it.", most_bytes >> 20,
       bytes);
}

Quoting::Quoting(Tokenizer tokenizer) : tokenizer_(std::move(tokenizer)) {
  for (const std::string& spelling : tokenizer_.impl_->special_spellings) add_spelling(spelling);
}

bool Quoting::is_tag(Token id) const {
  // Some vocabularies have their newlines and runs of spaces as added tokens.
  return tokenizer_.impl_->added.contains(id) && !trimmed(tokenizer_.bytes(id)).empty();
}

void Quoting::add_tags(std::string_view tags) {
  for (const Token id : tokenizer_.encode(tags)) {
    if (is_tag(id)) add_spelling(tokenizer_.bytes(id));
  }
}

void Quoting::add_all_tags() {
  for (const Token id : tokenizer_.impl_->added) {
    if (is_tag(id)) add_spelling(tokenizer_.bytes(id));
  }
}

void Quoting::add_spelling(const std::string& spelling) {
  spellings_.insert(spelling);
  lengths_[static_cast<unsigned char>(spelling[0])].insert(spelling.size());
}

bool Quoting::starts_special(std::string_view text) const {
  return std::ranges::any_of(
      lengths_[static_cast<unsigned char>(text[0])],
      [&](std::size_t length) { return spellings_.contains(text.substr(0, length)); });
}

std::string Quoting::quoted(std::string_view text) const {
  check_text_size(text.size());
  const std::string unmarked = replaced(text, place_mark, breaker);
  std::string result;
  bool is_due = false;
  for (std::size_t at = 0; at < unmarked.size(); ++at) {
    if (!continues_character(unmarked[at])) {
      if (is_due) result += breaker;
      is_due = starts_special(std::string_view(unmarked).substr(at));
    }
    result += unmarked[at];
  }
  return result;
}

std::vector<Message> Quoting::quoted(std::vector<Message> messages) const {
  std::size_t bytes = 0;
  for (Message& message : messages) {
    bytes += message.content.size() + message.other_fields.size();
    check_text_size(bytes);
    message = {quoted(message.role), quoted(message.content), quoted(message.other_fields)};
  }
  return messages;
}

MarkedTokens Quoting::encode(std::string_view text) const {
  std::string bare;
  std::vector<std::size_t> marks;
  for (auto at = text.find(place_mark); at != std::string_view::npos; at = text.find(place_mark)) {
    bare += text.substr(0, at);
    marks.push_back(bare.size());
    text.remove_prefix(at + place_mark.size());
  }
  bare += text;

  const std::string bytes = call_bridge(rm_tokenizer_encode_without, tokenizer_.impl_->handle.get(),
                                        borrowed(bare), breaker_code)
                                .value(ErrorCode::input);
  std::vector<RmPlacedToken> tokens(bytes.size() / sizeof(RmPlacedToken));
  if (!tokens.empty()) std::memcpy(tokens.data(), bytes.data(), bytes.size());

  MarkedTokens result;
  for (const RmPlacedToken& token : tokens) result.ids.push_back(token.id);
  for (const std::size_t mark : marks) {
    const auto after = std::ranges::lower_bound(tokens, mark, {}, &RmPlacedToken::start);
    result.places.push_back(static_cast<int>(after - tokens.begin()) - 1);
  }
  return result;
}

std::vector<Token> Quoting::continuation(const std::string& context,
                                         const std::string& text) const {
  const std::vector<Token> before = encode(context).ids;
  const std::vector<Token> whole = encode(context + text).ids;
  const auto [rest_of_before, rest] = std::ranges::mismatch(before, whole);
  if (rest_of_before != before.end()) return encode(text).ids;
  return {rest, whole.end()};
}

}  // namespace rollmark
