#include "reward/user_text.h"

#include "base/strings.h"
#include "reward/text_features.h"
#include "rollout/messages.h"

namespace rollmark {
namespace {

std::string cleaned(std::string_view turn) {
  std::string text(turn);
  for (const auto& [from, to] :
       {std::pair("### Input:\n", " "), {"</s>", ""}, {"\n ", "\n"}, {" : ", " "}}) {
    text = replaced(text, from, to);
  }
  return std::string(trimmed(text, "\n: "));
}

}  // namespace

std::string user_text(std::span<const Message> messages, const PromptTemplate& rendering) {
  std::string result;
  for (const Message& message : messages) {
    if (message.role != "user") continue;
    std::string text = message_text(message);
    if (!rendering.system.empty()) text = replaced(text, rendering.system, "");
    for (const std::string_view part : split(text, rendering.user_role)) {
      result += cleaned(part.substr(0, part.find(rendering.assistant_role)));
      result += ' ';
    }
  }
  return with_single_spaces(result);
}

}  // namespace rollmark
