#include "math/find/final_answer.h"

#include "core/strings.h"
#include "math/find/boxes.h"
#include "math/find/closing.h"
#include "math/find/statements.h"
#include "math/letters.h"

namespace rollmark::math {
namespace {

/// A correction counts only this close to what it corrects, and not deep in later checking.
constexpr std::size_t longest_correction = 400;

/// Where the text after the last reasoning block starts, or 0.
std::size_t after_reasoning(std::string_view text) {
  std::size_t start = 0;
  for (std::size_t at = text.find('<'); at != npos; at = text.find('<', at + 1)) {
    if (!is_any_of(char_at(text, at + 1), "/|")) continue;
    for (const std::string_view end : {"</think>", "</thinking>", "</reasoning>", "</thought>",
                                       "<|end_of_thought|>", "<|channel|>final<|message|>"}) {
      if (text.substr(at).starts_with(end)) start = at + end.size();
    }
  }
  return start;
}

bool is_choice(std::string_view text) {
  const std::string bare = replaced(replaced(text, "\\textbf", ""), "\\text", "");
  const auto is_content = [](char c) { return !is_any_of(c, "(){} ."); };
  const auto letter = std::ranges::find_if(bare, is_content);
  return std::ranges::count_if(bare, is_content) == 1 && is_any_of(*letter, "ABCDE");
}

/// Whether a text takes back what came before it, and not a value that it brings up itself.
bool takes_back(std::string_view after) {
  after = after.substr(0, longest_correction);
  return withdraws(after.substr(0, after.find('=')));
}

/// The answer as it stands after the text that follows it.
std::optional<FinalAnswer> reconsidered(FinalAnswer answer, std::string_view after) {
  const bool is_withdrawn = answer.text.find(" or ") == npos && takes_back(after);
  if (!is_withdrawn && (after.size() > longest_correction || after.size() < 10)) return answer;
  const auto closing = closing_value(after);
  if (closing && (closing->corrects || (is_withdrawn && closing->concludes)))
    return FinalAnswer{closing->value};
  if (is_withdrawn) return std::nullopt;
  return answer;
}

std::optional<FinalAnswer> from_statement(std::string_view text, const Statement& statement) {
  const std::string_view after = text.substr(statement.position);
  // "Answer:" may also head a whole solution.
  if (!statement.is_direct) {
    const auto closing = closing_value(after);
    if (closing && closing->concludes) return FinalAnswer{closing->value};
  }
  return reconsidered({statement.value}, after);
}

std::optional<FinalAnswer> from_box(std::string_view text, const Boxed& boxed) {
  const std::string_view after = text.substr(boxed.end);
  const auto statement = last_statement(after);
  if (!statement || statement->is_weak) return reconsidered({boxed.value, boxed.last_alone}, after);
  if (is_choice(boxed.value) != is_choice(statement->value) && !takes_back(after)) {
    return FinalAnswer{boxed.value, statement->value};
  }
  return from_statement(after, *statement);
}

std::optional<FinalAnswer> find_in(std::string_view text, bool boxed_only) {
  const auto boxed = last_boxed(text);
  if (boxed)
    return boxed_only ? FinalAnswer{boxed->value, boxed->last_alone} : from_box(text, *boxed);
  if (boxed_only) return std::nullopt;
  if (const auto statement = last_statement(text)) return from_statement(text, *statement);
  // A thought commits to nothing unless it marks its answer.
  const bool is_thought = text.find("<think>") != npos || after_reasoning(text) != 0;
  const auto closing = is_thought ? std::nullopt : closing_value(text);
  if (!closing) return std::nullopt;
  return FinalAnswer{closing->value};
}

/// The items of ['1', '2'], which is how a list of texts ends up in a table's cell.
std::optional<std::string> quoted_items(std::string_view text) {
  const std::string quote(1, char_at(text, 1));
  if (text.size() < 4 || text[0] != '[' || !is_any_of(quote[0], "'\"") ||
      !text.ends_with(quote + ']'))
    return std::nullopt;
  return replaced(replaced(text.substr(2, text.size() - 4), quote, ""), "\\\\", "\\");
}

}  // namespace

std::optional<FinalAnswer> find_final_answer(std::string_view response, bool boxed_only) {
  const std::size_t start = after_reasoning(response);
  auto found = find_in(response.substr(start), boxed_only);
  if (found || start == 0 || withdraws(response.substr(start, longest_correction))) return found;
  return find_in(response.substr(0, start), boxed_only);
}

std::string reference_answer(std::string_view reference) {
  if (auto items = quoted_items(trimmed(reference))) return std::move(*items);
  const auto boxed = last_boxed(reference);
  // Before a box, the mark is a Markdown heading.
  const std::size_t mark = reference.rfind("####");
  if (mark != npos && (!boxed || boxed->end <= mark))
    return std::string(trimmed(reference.substr(mark + 4)));
  if (boxed) return boxed->value;
  const auto statement = last_statement(reference);
  return statement ? statement->value : std::string(trimmed(reference));
}

}  // namespace rollmark::math
