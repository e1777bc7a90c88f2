// How sure a model was of its own answer.
#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/strings.h"
#include "reward/kinds.h"
#include "reward/models/scorer.h"
#include "text/steps.h"

namespace rollmark {
namespace {

struct Tags {
  std::string open;
  std::string close;
};

/// `p` stands for `<p>...</p>`.
Tags parse_tags(const std::string& given) {
  const std::string text = replaced(given, "…", "...");
  const std::vector<std::string_view> parts = split(text, "...");
  const bool is_name = parts.size() == 1 && text.find_first_of("<>") == std::string::npos;
  if (is_name) return {fmt::format("<{}>", text), fmt::format("</{}>", text)};
  if (parts.size() != 2 || parts[0].empty() || parts[1].empty()) {
    fail(ErrorCode::usage,
         "\"{}\" is not a pair of tags. Write a name, such as p, or OPEN...CLOSE.", given);
  }
  return {std::string(parts[0]), std::string(parts[1])};
}

/// What lies between the last pair of these tags that holds something.
std::optional<std::string_view> last_span(std::string_view text, const Tags& tags) {
  std::optional<std::string_view> span;
  for (std::size_t open = text.find(tags.open); open != text.npos; open = text.find(tags.open)) {
    text.remove_prefix(open + tags.open.size());
    const std::size_t close = text.find(tags.close);
    if (close == text.npos) break;
    std::string_view inside = text.substr(0, close);
    if (const auto again = inside.rfind(tags.open); again != text.npos)
      inside.remove_prefix(again + tags.open.size());
    if (!inside.empty()) span = inside;
    text.remove_prefix(close + tags.close.size());
  }
  return span;
}

/// A prompt and its response.
struct Tokens {
  std::vector<Token> ids;
  /// The places of those that the model wrote, without the one that ends its turn.
  std::vector<int> written{};
  /// One for each id, if they were recorded.
  std::vector<float> best_logprobs{};
};

Scorer take_own_or_policy_model(Spec& spec, Models& models) {
  if (!spec.model.empty()) return {spec, models};
  if (models.policy().model.empty()) {
    fail(ErrorCode::usage,
         "it needs the model that wrote the responses. Give --model, or write confidence:MODEL.");
  }
  ModelName name = models.policy();
  name.device = spec.take("device").value_or("");
  return {name, models};
}

double mean_probability(const std::vector<float>& logprobs) {
  double sum = 0;
  for (const double logprob : logprobs) sum += std::exp(logprob);
  return sum / static_cast<double>(logprobs.size());
}

class ConfidenceReward final : public Reward {
 public:
  ConfidenceReward(Spec& spec, Models& models)
      : scorer_(take_own_or_policy_model(spec, models)),
        is_policy_(spec.model.empty() || spec.model == models.policy().model) {
    scorer_.require_text_writer("confidence");
    scorer_.take_limit(spec);
    for (const std::string& text : spec.take_list("tags", "p|e")) tags_.push_back(parse_tags(text));
  }

  RewardTraits traits() const override {
    return {.prompt = Need::required,
            .is_probability = true,
            .waits = true,
            .reads_tokens = is_policy_};
  }

  PendingScore start(const Group& group, const Trajectory& trajectory) const override {
    if (trimmed(trajectory.response).empty()) return nothing_to_grade("The response is empty.");
    std::optional<Tokens> stored = stored_tokens(trajectory);
    Tokens tokens = stored ? std::move(*stored) : encode(group, trajectory.response);
    Score score;
    std::vector<int> places = places_in_span(tokens, score);
    if (places.empty()) return nothing_to_grade("The response is empty.");

    if (tokens.best_logprobs.size() == tokens.ids.size()) {
      std::vector<float> logprobs(places.size());
      std::ranges::transform(places, logprobs.begin(),
                             [&](int place) { return tokens.best_logprobs[place]; });
      score.value = mean_probability(logprobs);
      return ready(std::move(score));
    }
    // A token is chosen at the one before it.
    for (int& place : places) --place;
    scorer_.note_cut(places.back() + 1, "for each later token, a stretch of the text before it",
                     score);
    auto logprobs = scorer_.read_all({.tokens = std::move(tokens.ids),
                                      .positions = std::move(places),
                                      .readout = Readout::best_logprobs,
                                      .caller = group.caller});
    return deferred([score, logprobs = std::move(logprobs)]() mutable {
      score.value = mean_probability(logprobs.get());
      return score;
    });
  }

 private:
  /// Unless the ids are another tokenizer's, or the response was edited since.
  std::optional<Tokens> stored_tokens(const Trajectory& trajectory) const {
    const Sequence& sequence = trajectory.sequence;
    if (!is_policy_ || sequence.prompt_ids().empty()) return std::nullopt;
    Tokens tokens;
    std::vector<Token> last_turn;
    for (const auto& segment : sequence.segments()) {
      const int start = static_cast<int>(tokens.ids.size());
      append(tokens.ids, segment->ids);
      if (segment->origin != Origin::sampled) {
        tokens.best_logprobs.resize(tokens.best_logprobs.size() + segment->ids.size());
        continue;
      }
      std::ranges::copy(segment->best_logprobs, std::back_inserter(tokens.best_logprobs));
      last_turn = segment->ids;
      if (!last_turn.empty() && std::ranges::count(scorer_.info().end_tokens, last_turn.back()) > 0)
        last_turn.pop_back();
      for (int i = 0; i < std::ssize(last_turn); ++i) tokens.written.push_back(start + i);
    }
    const Tokenizer& tokenizer = scorer_.chat().tokenizer();
    if (tokenizer.decode(last_turn) != trajectory.response &&
        !ids_spell_steps(tokenizer, trajectory))
      return std::nullopt;
    return tokens;
  }

  Tokens encode(const Group& group, const std::string& response) const {
    Tokens tokens{.ids = scorer_.chat().encode_prompt(required_prompt(group))};
    const int start = static_cast<int>(tokens.ids.size());
    // After a newline, so that SentencePiece puts no space in front.
    append(tokens.ids, scorer_.quoting().continuation("\n", scorer_.quoting().quoted(response)));
    for (int place = start; place < std::ssize(tokens.ids); ++place)
      tokens.written.push_back(place);
    return tokens;
  }

  /// The tokens that hold any of the span. The score's answer becomes the span.
  std::vector<int> places_in_span(const Tokens& tokens, Score& score) const {
    std::string text;
    std::vector<std::ptrdiff_t> starts{0};
    for (const int place : tokens.written) {
      text += scorer_.chat().tokenizer().bytes(tokens.ids[place]);
      starts.push_back(std::ssize(text));
    }
    for (const Tags& tags : tags_) {
      const auto span = last_span(text, tags);
      if (!span) continue;
      score.answer = *span;
      const std::ptrdiff_t begin = span->data() - text.data();
      const auto first = std::ranges::upper_bound(starts, begin) - starts.begin() - 1;
      const auto end = std::ranges::lower_bound(starts, begin + std::ssize(*span)) - starts.begin();
      return {tokens.written.begin() + first, tokens.written.begin() + end};
    }
    return tokens.written;
  }

  Scorer scorer_;
  bool is_policy_;
  std::vector<Tags> tags_;
};

}  // namespace

std::unique_ptr<Reward> make_confidence_reward(Spec& spec, Models& models) {
  return std::make_unique<ConfidenceReward>(spec, models);
}

}  // namespace rollmark
