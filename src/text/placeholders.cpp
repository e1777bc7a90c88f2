#include "text/placeholders.h"

#include <fmt/format.h>

namespace rollmark {

bool has_placeholder(std::string_view text, std::string_view name) {
  return text.find(fmt::format("{{{}}}", name)) != std::string_view::npos;
}

std::string filled(std::string_view text, const Fillings& fillings) {
  std::string result;
  for (std::size_t close = text.find('}'); close != text.npos; close = text.find('}')) {
    const std::size_t open = text.rfind('{', close);
    const auto filling =
        open == text.npos ? fillings.end() : fillings.find(text.substr(open + 1, close - open - 1));
    if (filling == fillings.end()) {
      result += text.substr(0, close + 1);
    } else {
      result += text.substr(0, open);
      result += filling->second;
    }
    text.remove_prefix(close + 1);
  }
  return result.append(text);
}

}  // namespace rollmark
