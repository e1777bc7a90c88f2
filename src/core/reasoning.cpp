#include "core/reasoning.h"

#include <algorithm>
#include <optional>

#include "core/strings.h"

namespace rollmark {
namespace {

constexpr auto npos = std::string_view::npos;

std::optional<std::string_view> final_channel(std::string_view text) {
  constexpr std::string_view body_tag = "<|message|>";
  if (text.find("<|channel|>") == npos) return std::nullopt;
  const std::size_t body = text.find(body_tag, text.rfind("<|channel|>final"));
  if (body == npos) return "";
  text.remove_prefix(body + body_tag.size());
  return text.substr(0, text.find("<|"));
}

/// Decoded without their special tokens, channels read "analysis...assistantfinal...".
std::optional<std::string_view> glued_final_channel(std::string_view text) {
  constexpr std::string_view header = "assistantfinal";
  if (!consume(text, "analysis")) return std::nullopt;
  if (const std::size_t at = text.rfind(header); at != npos) return text.substr(at + header.size());
  const bool is_glued = !text.empty() && text[0] >= 'A' && text[0] <= 'Z';
  return is_glued ? std::optional<std::string_view>("") : std::nullopt;
}

struct LastTag {
  /// 0 if there is none.
  std::size_t end = 0;
  bool opens = false;
};

/// In either letter case.
bool starts_with_tag(std::string_view text, std::string_view tag) {
  return std::ranges::equal(text.substr(0, tag.size()), tag,
                            [](char one, char other) { return (one | ' ') == (other | ' '); });
}

/// A tag in backticks is only mentioned.
void note_tag_at(std::string_view text, std::size_t at, LastTag& last) {
  if (at < last.end || (at > 0 && text[at - 1] == '`')) return;
  const std::string_view rest = text.substr(at);
  for (const ReasoningTags& tags : reasoning_tags) {
    if (starts_with_tag(rest, tags.open)) last = {at + tags.open.size(), true};
    if (starts_with_tag(rest, tags.close)) last = {at + tags.close.size(), false};
  }
}

LastTag last_tag(std::string_view text) {
  LastTag last;
  for (const std::string_view start : {"<", "[", "◁"}) {
    for (auto at = text.find(start); at != npos; at = text.find(start, at + 1))
      note_tag_at(text, at, last);
  }
  return last;
}

}  // namespace

bool opens_reasoning(std::string_view prompt) {
  const std::string_view text = trimmed(prompt);
  return std::ranges::any_of(
      reasoning_tags, [text](const ReasoningTags& tags) { return text.ends_with(tags.open); });
}

std::string_view after_reasoning(std::string_view response, bool starts_in_reasoning) {
  if (const auto text = final_channel(response)) return *text;
  if (const auto text = glued_final_channel(response)) return *text;
  const LastTag last = last_tag(response);
  if (last.end == 0) return starts_in_reasoning ? "" : response;
  return last.opens ? "" : trimmed(response.substr(last.end));
}

}  // namespace rollmark
