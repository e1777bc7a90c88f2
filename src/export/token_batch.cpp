#include "export/token_batch.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "io/rollout_row.h"

namespace rollmark {
namespace {

using Integers = std::vector<std::int64_t>;
using Floats = std::vector<float>;

std::optional<double> number_at(const Json& row, const char* key) {
  return number_of(row.value(key, Json()));
}

bool has_one_for_each_token(const Json& row, const char* key) {
  return row.contains(key) && row[key].is_array() &&
         row[key].size() == row["response_ids"].size() &&
         std::ranges::all_of(row[key],
                             [](const Json& value) { return number_of(value).has_value(); });
}

Floats floats_at(const Json& row, const char* key) {
  Floats values;
  for (const Json& value : row[key]) values.push_back(static_cast<float>(number_of(value).value()));
  return values;
}

/// The values from `start` on, in a list of `width` fillers.
template <typename List>
List placed(const auto& values, std::size_t start, std::size_t width,
            typename List::value_type filler = 0) {
  List list(width, filler);
  std::ranges::copy(values, std::span(list).subspan(start).begin());
  return list;
}

/// Padding repeats the position before it.
Integers positions_of(const Integers& attention_mask) {
  Integers positions;
  std::int64_t seen = 0;
  for (const std::int64_t is_real : attention_mask) {
    seen += is_real;
    positions.push_back(std::max<std::int64_t>(seen - 1, 0));
  }
  return positions;
}

Floats on_last_sampled(double value, const Integers& mask) {
  Floats values(mask.size());
  const auto after_last = std::find(mask.rbegin(), mask.rend(), 1).base();
  if (after_last != mask.begin()) values[after_last - mask.begin() - 1] = static_cast<float>(value);
  return values;
}

Floats on_all_sampled(double value, const Integers& mask) {
  Floats values;
  for (const std::int64_t is_sampled : mask)
    values.push_back(is_sampled != 0 ? static_cast<float>(value) : 0);
  return values;
}

}  // namespace

void TokenBatch::measure(const Json& row) {
  const bool has_reward = number_at(row, "reward").has_value();
  if (row.value("finish_reason", Json()) == "error" ||
      (!has_reward && !row.value("scores", Json()).empty()))
    fail(ErrorCode::input, "the rollout failed, and no number can stand for that. Leave it out.");
  const Sequence sequence = stored_sequence(row);
  if (sequence.size() == 0) {
    fail(
        ErrorCode::input,
        "the row has no token ids with their loss mask and log-probabilities. Give the rollouts of "
        "a run, from any engine but a chat API.");
  }
  if (rows_++ > 0 && has_reward != has_rewards_)
    fail(ErrorCode::input, "only some of the rollouts have a reward. Score them all, or none.");
  prompt_width_ = std::max(prompt_width_, row["prompt_ids"].size());
  response_width_ = std::max(response_width_, row["response_ids"].size());
  has_rewards_ = has_reward;
  has_advantages_ &=
      number_at(row, "advantage") && row.value(stale_advantage_field, Json()) != true;
  has_steps_ &=
      has_one_for_each_token(row, "step_rewards") && has_one_for_each_token(row, "step_advantages");
}

std::vector<TokenField> TokenBatch::padded(const Json& row, Token pad_id) const {
  const Sequence sequence = stored_sequence(row);
  const TokenRecord whole = sequence.record(Sequence::Part::whole);
  const std::size_t start = prompt_width_ - row["prompt_ids"].size();
  const std::size_t width = prompt_width_ + response_width_;
  const auto attention_mask = placed<Integers>(whole.attention_mask, start, width);
  const auto mask = placed<Integers>(sequence.loss_mask(), 0, response_width_);
  std::vector<TokenField> fields{
      {"prompts", placed<Integers>(sequence.prompt_ids(), start, prompt_width_, pad_id)},
      {"responses", placed<Integers>(sequence.response_ids(), 0, response_width_, pad_id)},
      {"input_ids", placed<Integers>(whole.ids, start, width, pad_id)},
      {"attention_mask", attention_mask},
      {"position_ids", positions_of(attention_mask)},
      {"loss_mask", placed<Integers>(whole.loss_mask, start, width)},
      {"response_mask", mask},
      {"rollout_log_probs", placed<Floats>(sequence.logprobs(), 0, response_width_)}};
  if (has_rewards_)
    fields.push_back({"token_level_rewards", on_last_sampled(*number_at(row, "reward"), mask)});
  if (has_advantages_)
    fields.push_back({"advantages", on_all_sampled(*number_at(row, "advantage"), mask)});
  for (const char* key : {"step_rewards", "step_advantages"}) {
    if (has_steps_)
      fields.push_back({key, placed<Floats>(floats_at(row, key), 0, response_width_)});
  }
  return fields;
}

}  // namespace rollmark
