#include "math/find/final_answer.h"

#include "base/strings.h"
#include "math/answer.h"
#include "math/find/assertion.h"
#include "math/find/boxes.h"
#include "math/find/closing.h"
#include "math/find/denial.h"
#include "math/find/headings.h"
#include "math/find/markup.h"
#include "math/find/options.h"
#include "math/find/statements.h"
#include "math/letters.h"

namespace rollmark::math {
namespace {

using Found = std::optional<std::string>;

/// A correction counts only this close to what it corrects, and not deep in later checking.
constexpr std::size_t longest_correction = 400;

/// The letter of "B" or "\text{(B)}". NUL for any other text.
char choice_in(std::string_view text) {
  const std::string bare = replaced(replaced(text, "\\textbf", ""), "\\text", "");
  const auto is_content = [](char c) { return !is_any_of(c, "(){} ."); };
  const auto letter = std::ranges::find_if(bare, is_content);
  return std::ranges::count_if(bare, is_content) == 1 && is_any_of(*letter, "ABCDE") ? *letter
                                                                                     : '\0';
}

/// Whether a text takes back what came before it, and not a value that it brings up itself.
bool takes_back(std::string_view after) {
  after = after.substr(0, longest_correction);
  return withdraws(after.substr(0, std::min(after.find('='), after.find(" thought "))));
}

/// The answer as it stands after the text that follows it.
Found reconsidered(const std::string& answer, std::string_view after) {
  const bool is_withdrawn = answer.find(" or ") == npos && answer != "no" && takes_back(after);
  if (!is_withdrawn && (after.size() > longest_correction || after.size() < 10)) return answer;
  const auto closing = closing_value(after);
  if (closing && (closing->corrects || (is_withdrawn && closing->concludes))) return closing->value;
  return is_withdrawn ? Found() : answer;
}

Found from_statement(std::string_view text, const Statement& statement) {
  const std::string_view after = text.substr(statement.position);
  // "Answer:" may also head a whole solution.
  if (!statement.is_direct) {
    const auto closing = closing_value(after);
    if (closing && closing->concludes) return closing->value;
  }
  if (!statement.value.empty()) return reconsidered(statement.value, after);
  const auto closing = closing_value(after.substr(std::min(after.find('.'), after.size())));
  return closing ? closing->value : Found();
}

Found from_prose(std::string_view prose) {
  const std::string text = without_section_numbers(without_option_lists(prose));
  if (const auto statement = last_statement(text)) return from_statement(text, *statement);
  const auto closing = closing_value(text);
  return closing ? closing->value : Found();
}

/// A later statement counts in the place of a box, unless it only says the same in another way.
Found after_box(const std::string& boxed, std::string_view after) {
  const auto statement = last_statement(after);
  if (!statement || statement->is_weak) return reconsidered(boxed, after);
  if (statement->is_offered && !is_restatement(statement->value, boxed)) return std::nullopt;
  if (takes_back(after)) return from_statement(after, *statement);
  if (is_restatement(statement->value, boxed))
    return reconsidered(boxed, after.substr(statement->position));
  const char own = choice_in(boxed);
  const char later = choice_in(statement->value);
  if ((own == '\0') == (later == '\0')) return from_statement(after, *statement);
  return std::string{'(', own == '\0' ? later : own, ')', ' '} +
         (own == '\0' ? boxed : statement->value);
}

/// A box with its unit. "Million" scales it, unless the question counts in millions.
std::string scaled(const Boxed& boxed, const Question& question) {
  if (!boxed.unit.empty()) return boxed.value + " \\text{ " + boxed.unit + '}';
  const bool is_unit = boxed.scale.empty() || lowered(question.text()).find(boxed.scale) != npos;
  return is_unit ? boxed.value : boxed.value + " \\text{ " + boxed.scale + '}';
}

Found answer_in(std::string_view text, bool boxed_only, const Question& question) {
  const auto boxed = last_boxed(text, BoxReading::in_context);
  if (!boxed) return boxed_only ? Found() : from_prose(text);
  const std::string_view after = text.substr(boxed->end);
  const bool stands =
      !boxed->value.empty() && std::ranges::all_of(boxed->rivals, [&](const std::string& rival) {
        return is_restatement(rival, boxed->value) || is_restatement(boxed->value, rival);
      });
  if (stands)
    return boxed_only ? scaled(*boxed, question) : after_box(scaled(*boxed, question), after);
  const auto statement = boxed_only ? std::nullopt : last_statement(after);
  return statement && !statement->is_offered ? from_statement(after, *statement) : Found();
}

/// Without its last word, which could have gone on, unless that closes a box or a tag.
std::string_view finished_part(std::string_view cut) {
  const std::size_t last_word = cut.find_last_of(" \n") + 1;
  const auto boxed = last_boxed(cut, BoxReading::in_context);
  const bool closes = (boxed && boxed->end > last_word) || cut.find("</answer>", last_word) != npos;
  return closes ? cut : cut.substr(0, last_word);
}

}  // namespace

bool states_answer(std::string_view text) {
  if (last_boxed(text, BoxReading::in_context)) return true;
  const auto statement = last_statement(without_section_numbers(without_option_lists(text)));
  return statement && !statement->value.empty();
}

Found find_final_answer(FinalText response, bool boxed_only, const Question& question) {
  Found answer = answer_in(response.text, boxed_only, question);
  if (!answer || !response.is_cut) return answer;
  // Work that is under way has a last value too, but that is no final answer.
  if (!states_answer(response.text)) return std::nullopt;
  // "The answer is 42" may have been on its way to 42.5.
  const Found finished = answer_in(finished_part(response.text), boxed_only, question);
  const bool stands = finished && (finished == answer || is_restatement(*answer, *finished));
  return stands ? answer : std::nullopt;
}

Found value_of_sentence(std::string_view answer) {
  return stated_value(read_prose(without_text_commands(answer)));
}

}  // namespace rollmark::math
