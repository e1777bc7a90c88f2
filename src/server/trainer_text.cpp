#include "server/trainer_text.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "core/strings.h"

namespace rollmark::server {
namespace {

/// The trainer's tokenizer is not known here, so these are the spellings of the common families.
constexpr std::array<std::string_view, 16> end_marks{"<|im_end|>",
                                                     "<|endoftext|>",
                                                     "<|eot_id|>",
                                                     "<|eom_id|>",
                                                     "<|end_of_text|>",
                                                     "<|end|>",
                                                     "<|return|>",
                                                     "<|user|>",
                                                     "</s>",
                                                     "<end_of_turn>",
                                                     "<turn|>",
                                                     "<eos>",
                                                     "<pad>",
                                                     "[PAD]",
                                                     "<|pad|>",
                                                     "<｜end▁of▁sentence｜>"};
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

}  // namespace

std::string_view without_end_marks(std::string_view response) {
  while (true) {
    const std::string_view text = response.substr(0, response.find_last_not_of(" \n") + 1);
    const auto mark = std::ranges::find_if(
        end_marks, [text](std::string_view end) { return text.ends_with(end); });
    if (mark == end_marks.end()) return response;
    response = text.substr(0, text.size() - mark->size());
  }
}

std::optional<std::string_view> response_after(std::string_view prompt, std::string_view query) {
  if (const auto response = after_but_for_spaces(prompt, query)) return response;
  for (const std::string_view mark : start_marks) {
    if (consume(query, mark)) return after_but_for_spaces(prompt, query);
  }
  return std::nullopt;
}

}  // namespace rollmark::server
