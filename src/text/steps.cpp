#include "text/steps.h"

#include "base/fail.h"
#include "base/strings.h"
#include "rollout/conversation_state.h"

namespace rollmark {
namespace {

std::vector<std::string_view> paragraphs(std::string_view text) {
  std::vector<std::string_view> found;
  const char* start = text.data();
  for (const std::string_view line : split(text, '\n')) {
    if (!trimmed(line).empty()) continue;
    found.emplace_back(start, line.data());
    start = line.data();
  }
  found.emplace_back(start, text.end());
  return found;
}

}  // namespace

bool ids_spell_steps(const Tokenizer& tokenizer, const Trajectory& trajectory) {
  if (!has_steps_of_turns(trajectory)) return false;
  const std::string text = tokenizer.decode(trajectory.sequence.response_ids());
  std::size_t at = 0;
  for (const Step& step : trajectory.steps) {
    const std::string written = step.text.substr(0, step.text.find(tool_result_label));
    at = text.find(trimmed(written), at);
  }
  return at != std::string::npos;
}

std::vector<std::string> split_steps(std::string_view text, std::string_view separator) {
  // The last step may have the tag of a separator such as " ки\n", without its newline.
  text = trimmed(text);
  if (text.ends_with(trimmed(separator))) text.remove_suffix(trimmed(separator).size());
  std::vector<std::string> steps;
  for (const std::string_view piece :
       separator == blank_line ? paragraphs(text) : split(text, separator)) {
    if (!trimmed(piece).empty()) steps.emplace_back(trimmed(piece));
  }
  return steps;
}

MarkedTokens encode_steps(const Quoting& quoting, std::string_view response,
                          const std::vector<std::string>& steps, std::optional<Token> end) {
  if (steps.empty()) return {};
  check_text_size(response.size());
  std::string text;
  std::size_t copied = 0;
  std::size_t passed = 0;
  for (const std::string& step : steps) {
    const std::size_t start = response.find(trimmed(step), passed);
    if (start == response.npos)
      fail(ErrorCode::input, "the step \"{}\" is not in the response", excerpt(step));
    // A space is part of the token after it.
    const std::size_t edge = start > passed && response[start - 1] == ' ' ? start - 1 : start;
    passed = start + trimmed(step).size();
    if (&step == &steps.front()) continue;
    text.append(quoting.quoted(response.substr(copied, edge - copied))).append(place_mark);
    copied = edge;
  }
  text += quoting.quoted(response.substr(copied));
  MarkedTokens tokens = quoting.encode(text);
  if (end) tokens.ids.push_back(*end);
  tokens.places.push_back(static_cast<int>(tokens.ids.size()) - 1);
  return tokens;
}

}  // namespace rollmark
