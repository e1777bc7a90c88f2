#include "reward/models/head_input.h"

#include <algorithm>

#include "base/strings.h"
#include "rollout/conversation_state.h"
#include "text/steps.h"

namespace rollmark {

HeadInput::HeadInput(Scorer scorer, HeadKind kind, std::string separator, HeadPooling pooling)
    : scorer_(std::move(scorer)), kind_(kind), separator_(std::move(separator)), pooling_(pooling) {
  scorer_.require_text_writer("A head");
}

void HeadInput::place_reads(int start, MarkedTokens& input) const {
  if (kind_ == HeadKind::step) {
    for (int& place : input.places) place += start;
    return;
  }
  const int last = static_cast<int>(input.ids.size()) - 1;
  input.places.clear();
  for (int place = start; pooling_ == HeadPooling::mean && place < last; ++place)
    input.places.push_back(place);
  input.places.push_back(last);
}

/// The ids that were sampled, so that the model reads what it has cached. Nothing if they are
/// another tokenizer's, the response was edited since, or the steps' places are not known.
std::optional<MarkedTokens> HeadInput::stored_tokens(const Trajectory& trajectory) const {
  const std::vector<Token> response = trajectory.sequence.response_ids();
  if (response.empty() || (kind_ == HeadKind::step && trajectory.steps.empty()))
    return std::nullopt;
  const bool has_end = std::ranges::count(scorer_.info().end_tokens, response.back()) > 0;
  const auto text = std::span(response).first(response.size() - (has_end ? 1 : 0));
  const Tokenizer& tokenizer = scorer_.chat().tokenizer();
  if (tokenizer.decode(text) != trajectory.response && !ids_spell_steps(tokenizer, trajectory))
    return std::nullopt;

  MarkedTokens input{.ids = trajectory.sequence.ids(), .places = {}};
  for (const Step& step : trajectory.steps) input.places.push_back(step.end - 1);
  place_reads(static_cast<int>(input.ids.size() - response.size()), input);
  return input;
}

MarkedTokens HeadInput::encode(const Group& group, const Trajectory& trajectory) const {
  std::vector<std::string> steps = given_steps(group, trajectory);
  if (steps.empty()) steps = split_steps(trajectory.response, separator_);
  const bool has_steps = kind_ == HeadKind::step;
  // Steps that the data gives apart have no separators of their own.
  // Nor are those of earlier turns a part of the response.
  const bool is_apart = has_steps && (!group.steps.empty() || has_steps_of_turns(trajectory));
  const std::string text = is_apart ? joined(steps, separator_) : trajectory.response;
  // A response that a search has yet to finish has no end token.
  const bool has_ended = trajectory.state != RolloutState::running;
  const auto end = has_ended ? scorer_.chat().usual_end(scorer_.info().end_tokens) : std::nullopt;
  if (!has_steps) steps = {""};
  MarkedTokens response = encode_steps(scorer_.quoting(), text, steps, end);

  const std::vector<Token> prompt = scorer_.chat().encode_prompt(required_prompt(group));
  response.ids.insert(response.ids.begin(), prompt.begin(), prompt.end());
  place_reads(static_cast<int>(prompt.size()), response);
  return response;
}

std::future<std::vector<float>> HeadInput::states(const Group& group, const Trajectory& trajectory,
                                                  Score& score, const Head& head) const {
  std::optional<MarkedTokens> stored = stored_tokens(trajectory);
  MarkedTokens input = stored ? std::move(*stored) : encode(group, trajectory);
  std::vector<int>& places = input.places;
  if (!places.empty())
    scorer_.note_cut(places.back() + 1, "a stretch of the text before each reading", score);
  places.erase(places.begin(), places.begin() + static_cast<std::ptrdiff_t>(group.scored_steps));
  EvaluateRequest request{
      .tokens = std::move(input.ids), .positions = std::move(places), .caller = group.caller};
  if (pooling_ == HeadPooling::mean) return scorer_.read_mean(std::move(request));
  request.head = head.for_request();
  return scorer_.read_all(request);
}

}  // namespace rollmark
