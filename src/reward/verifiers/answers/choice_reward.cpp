// Whether a response chooses the right option.
#include <cmath>

#include "base/fail.h"
#include "base/strings.h"
#include "math/letters.h"
#include "reward/kinds.h"
#include "reward/verifiers/answers/chosen_letter.h"

namespace rollmark {
namespace {

/// ARC lists its labels, and some of them are numbers from 1.
std::optional<char> letter_of_label(const Json& options, const std::string& reference) {
  const Json labels = options.contains("label") ? options["label"] : Json::array();
  const auto found = std::ranges::find(labels, reference, plain_text);
  if (!labels.is_array() || found == labels.end()) return std::nullopt;
  return static_cast<char>('A' + (found - labels.begin()));
}

/// A number is an index from 0. Digits in a text are one too, unless they spell an option.
char right_letter(const Group& group, const ChoiceOptions& options) {
  const std::string& reference = required_reference(group);
  const TaskRow row(group);
  const Json* column = row.find({"options", "choices"});
  if (const auto labelled = letter_of_label(with_cell_read(column), reference)) return *labelled;
  const std::size_t count = options.empty() ? most_options : options.size();
  const std::string label = lowered(trimmed(reference, " \t\r\n()."));
  if (label.size() == 1 && math::is_lower(label[0]) && std::cmp_less(label[0] - 'a', count))
    return static_cast<char>(label[0] - 'a' + 'A');
  const auto by_text = option_with_text(reference, options);
  const double index = number_of(trimmed(reference)).value_or(-1);
  const bool is_index =
      index >= 0 && index < static_cast<double>(count) && index == std::floor(index);
  if (is_index) {
    const char by_index = static_cast<char>('A' + index);
    const bool lists_numbers =
        column != nullptr && column->is_array() && std::ranges::any_of(*column, &Json::is_number);
    if (by_text.value_or(by_index) == by_index) return by_index;
    if (group.reference->is_number() && !lists_numbers) return by_index;
    // The reference has the options' type, or stands in a table, where all is text.
    if (lists_numbers || (column != nullptr && column->is_string())) {
      fail(ErrorCode::input,
           "the reference {} may be the index of {} or the text of {}. Give the letter.", reference,
           by_index, *by_text);
    }
  }
  if (by_text) return *by_text;
  if (const auto spelled = chosen_letter(reference, false, options)) return *spelled;
  fail(ErrorCode::input,
       "the reference \"{}\" is no option's letter, index from 0 or text. Mend it, or remove the "
       "row.",
       excerpt(reference));
}

ChoiceOptions options_for(const Group& group) {
  const ChoiceOptions options = options_of(TaskRow(group));
  return options.empty() ? options_in_prompt(question_of(group.problem)) : options;
}

class ChoiceReward final : public Reward {
 public:
  RewardTraits traits() const override {
    return {.prompt = Need::lenient,
            .reference = Need::required,
            .is_probability = true,
            .reads_final_text = true};
  }

  PendingScore start(const Group& group, const Trajectory& trajectory) const override {
    return deferred([&]() -> Score {
      const ChoiceOptions options = options_for(group);
      if (options.size() > most_options)
        fail(ErrorCode::input, "the row has more than {} options. Use match.", most_options);
      const char right = right_letter(group, options);
      const auto chosen = chosen_letter(final_text(group, trajectory), is_cut(trajectory), options);
      if (!chosen)
        return {.value = 0, .status = ScoreStatus::no_answer, .reason = "no one option is chosen"};
      return {.value = chosen == right ? 1 : 0,
              .answer = std::string(1, *chosen),
              .reason = fmt::format("the right option is {}", right)};
    });
  }
};

}  // namespace

char right_option(const Group& group) { return right_letter(group, options_for(group)); }

std::unique_ptr<Reward> make_choice_reward(Spec& spec, Models& /*models*/) {
  refuse_model("choice", spec.model);
  return std::make_unique<ChoiceReward>();
}

}  // namespace rollmark
