#include "text/trainer_text.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <string>
#include <vector>

#include "base/strings.h"
#include "text/rendered_prompt.h"

namespace rollmark {
namespace {

/// The trainer's tokenizer is not known here, so these are the spellings of the common families.
constexpr std::array<std::string_view, 20> end_marks{
    "<|im_end|>", "<|endoftext|>", "<|eot_id|>", "<|eom_id|>",   "<|end_of_text|>",
    "<|end|>",    "<|return|>",    "<|user|>",   "</s>",         "<end_of_turn>",
    "<turn|>",    "<eos>",         "<pad>",      "[PAD]",        "<|pad|>",
    "<seed:eos>", "[|endofturn|]", "[e~[",       "<SPECIAL_12>", "<｜end▁of▁sentence｜>"};
constexpr std::array<std::string_view, 7> start_marks{
    "<s>",           "<bos>",        "<|begin_of_text|>",      "<|startoftext|>",
    "<|endoftext|>", "[gMASK]<sop>", "<｜begin▁of▁sentence｜>"};

bool is_space(unsigned char byte) { return std::isspace(byte) != 0; }

std::optional<std::string_view> after_but_for_spaces(std::string_view start,
                                                     std::string_view text) {
  for (const char byte : start) {
    if (is_space(byte)) {
      if (text.starts_with(byte)) text.remove_prefix(1);
      continue;
    }
    while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
    if (!text.starts_with(byte)) return std::nullopt;
    text.remove_prefix(1);
  }
  return text;
}

std::string without_spaces(std::string_view text) {
  std::string rest(text);
  std::erase_if(rest, is_space);
  return rest;
}

/// The size of the longest end of `prompt` that `query` starts with, by Knuth, Morris and Pratt.
/// It is 0 if the prompt has that text earlier too, since the query might then start there.
std::size_t only_overlap(std::string_view prompt, std::string_view query) {
  query = query.substr(0, prompt.size());
  if (query.empty()) return 0;
  std::vector<std::uint32_t> borders(query.size() + 1, 0);
  const auto extended = [&](std::uint32_t size, char byte) {
    while (size > 0 && (size == query.size() || query[size] != byte)) size = borders[size];
    return query[size] == byte ? size + 1 : 0;
  };
  for (std::size_t i = 1; i < query.size(); ++i) borders[i + 1] = extended(borders[i], query[i]);

  std::uint32_t size = 0;
  std::uint32_t longest_earlier = 0;
  for (const char byte : prompt) {
    longest_earlier = std::max(longest_earlier, size);
    size = extended(size, byte);
  }
  return size > longest_earlier ? size : 0;
}

/// For a query that has lost the start of its prompt.
std::optional<std::string_view> after_kept_end(std::string_view prompt, std::string_view query) {
  // A shorter overlap may be chance.
  constexpr std::size_t least_overlap = 16;
  // A cut inside a character leaves replacement marks.
  constexpr std::string_view replacement = "\uFFFD";
  while (query.starts_with(replacement)) query.remove_prefix(replacement.size());

  std::size_t overlap = only_overlap(without_spaces(prompt), without_spaces(query));
  if (overlap < least_overlap) return std::nullopt;
  std::size_t start = prompt.size();
  while (overlap > 0) {
    --start;
    if (!is_space(prompt[start])) --overlap;
  }
  return after_but_for_spaces(prompt.substr(start), query);
}

/// Finds the prompt's last bytes, which a chat template wrote, as often as the prompt has them.
std::optional<std::string_view> after_ending(std::string_view prompt, std::string_view query) {
  constexpr std::size_t size = 8;
  if (prompt.size() < size) return std::nullopt;
  const std::string_view ending = prompt.substr(prompt.size() - size);
  std::size_t next = 0;
  for (auto at = prompt.find(ending); at != prompt.npos; at = prompt.find(ending, at + 1)) {
    next = query.find(ending, next);
    if (next++ == query.npos) return std::nullopt;
  }
  return query.substr(next - 1 + size);
}

}  // namespace

std::string_view without_start_mark(std::string_view text) {
  for (const std::string_view mark : start_marks) {
    if (consume(text, mark)) break;
  }
  return text;
}

std::string_view without_end_marks(std::string_view response, std::string_view own_mark) {
  while (true) {
    const std::string_view text = response.substr(0, response.find_last_not_of(" \n") + 1);
    const auto mark = std::ranges::find_if(
        end_marks, [text](std::string_view end) { return text.ends_with(end); });
    const std::string_view last = mark == end_marks.end() ? own_mark : *mark;
    if (last.empty() || !text.ends_with(last)) return response;
    response = text.substr(0, text.size() - last.size());
  }
}

bool breaks_off(const std::string& prompt, std::string_view response, std::string_view own_mark) {
  // A shorter text is a bare answer, since no useful limit is that low.
  constexpr std::size_t shortest_cut = 24;
  if (response.size() < shortest_cut || without_end_marks(response, own_mark) != response)
    return false;
  // A text that ends on its stated answer has more likely lost its end token than its last digits.
  const std::string last_line = lowered(response.substr(response.rfind('\n') + 1));
  if (last_line.find("answer") != last_line.npos || last_line.find("####") != last_line.npos)
    return false;
  if (std::isalnum(static_cast<unsigned char>(response.back())) == 0) return false;
  return !own_mark.empty() || without_rendering({{"user", prompt}}).back().content != prompt;
}

std::optional<std::string_view> response_after(std::string_view prompt, std::string_view query) {
  if (const auto response = after_but_for_spaces(prompt, query)) return response;
  query = without_start_mark(query);
  if (const auto response = after_but_for_spaces(prompt, query)) return response;
  if (const auto response = after_kept_end(prompt, query)) return response;
  const bool is_ascii = std::ranges::all_of(prompt, [](unsigned char byte) { return byte < 128; });
  return is_ascii ? std::nullopt : after_ending(prompt, query);
}

}  // namespace rollmark
