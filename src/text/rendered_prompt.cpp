#include "text/rendered_prompt.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/strings.h"
#include "rollout/reasoning.h"
#include "text/trainer_text.h"

namespace rollmark {
namespace {

/// The texts that open a turn of each role, and one that closes a turn.
struct Family {
  std::string_view system;
  std::string_view user;
  std::string_view assistant;
  std::string_view end{};
  std::string_view developer{};
};

constexpr auto families = std::to_array<Family>({
    {"<|im_start|>system", "<|im_start|>user", "<|im_start|>assistant"},
    {"<|start_header_id|>system<|end_header_id|>", "<|start_header_id|>user<|end_header_id|>",
     "<|start_header_id|>assistant<|end_header_id|>"},
    {"<|start_of_role|>system<|end_of_role|>", "<|start_of_role|>user<|end_of_role|>",
     "<|start_of_role|>assistant<|end_of_role|>"},
    {"<start_of_turn>system", "<start_of_turn>user", "<start_of_turn>model"},
    {"<｜System｜>", "<｜User｜>", "<｜Assistant｜>"},
    {"<|system|>", "<|user|>", "<|assistant|>"},
    {"<|start|>system<|message|>", "<|start|>user<|message|>", "<|start|>assistant", "",
     "<|start|>developer<|message|>"},
    {"[SYSTEM_PROMPT]", "[INST]", "[/INST]", "[/SYSTEM_PROMPT]"},
});

struct Opening {
  std::size_t start;
  std::size_t end;
  std::string_view role;
};

std::vector<Opening> openings_in(std::string_view text, const Family& family) {
  std::vector<Opening> found;
  for (const auto& [mark, role] : {std::pair(family.system, "system"),
                                   {family.developer, "system"},
                                   {family.user, "user"},
                                   {family.assistant, "assistant"}}) {
    if (mark.empty()) continue;
    for (auto at = text.find(mark); at != text.npos; at = text.find(mark, at + 1))
      found.push_back({at, at + mark.size(), role});
  }
  std::ranges::sort(found, {}, &Opening::start);
  return found;
}

std::optional<std::vector<Message>> turns_in(std::string_view whole, const Family& family) {
  const std::string_view text = without_start_mark(whole);
  std::vector<Opening> openings = openings_in(text, family);
  if (openings.size() < 2 || openings.back().role != "assistant") return std::nullopt;
  if (!trimmed(after_reasoning(text.substr(openings.back().end), false)).empty())
    return std::nullopt;
  // DeepSeek's system text has no mark but the start token.
  if (!trimmed(text.substr(0, openings[0].start)).empty()) {
    if (text.size() == whole.size()) return std::nullopt;
    openings.insert(openings.begin(), {0, 0, "system"});
  }
  std::vector<Message> turns;
  for (std::size_t i = 0; i + 1 < openings.size(); ++i) {
    const std::size_t start = std::min(openings[i].end, openings[i + 1].start);
    std::string_view body = text.substr(start, openings[i + 1].start - start);
    if (openings[i].role == "assistant") body = after_reasoning(body, false);
    turns.push_back({.role = std::string(openings[i].role),
                     .content = std::string(trimmed(without_end_marks(body, family.end)))});
  }
  // gpt-oss has a text of its own as the system's, before the developer's.
  if (turns.size() > 1 && turns[1].role == "system") turns.erase(turns.begin());
  return turns;
}

}  // namespace

std::vector<Message> without_rendering(const std::vector<Message>& prompt) {
  if (prompt.size() != 1) return prompt;
  for (const Family& family : families) {
    if (auto turns = turns_in(prompt[0].content, family)) return std::move(*turns);
  }
  return prompt;
}

}  // namespace rollmark
