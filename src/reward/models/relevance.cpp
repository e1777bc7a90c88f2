#include "reward/models/relevance.h"

#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "reward/kinds.h"
#include "rollout/messages.h"
#include "text/rendered_prompt.h"

namespace rollmark {
namespace {

constexpr std::size_t most_anchors = 64;

Scorer take_encoder(Spec& spec, Models& models) {
  Scorer scorer(spec, models);
  if (!scorer.info().is_encoder) {
    fail(ErrorCode::model,
         "relevance needs a BERT, and {} is a decoder. Use one such as facebook/contriever or "
         "sentence-transformers/all-MiniLM-L6-v2.",
         spec.model);
  }
  scorer.take_limit(spec);
  return scorer;
}

double dot(const std::vector<float>& one, const std::vector<float>& other) {
  const auto product = [](double a, double b) { return a * b; };
  return std::inner_product(one.begin(), one.end(), other.begin(), 0.0, std::plus(), product);
}

EvaluateRequest pooled(std::vector<Token> tokens, Pooling pooling) {
  EvaluateRequest request{.tokens = std::move(tokens), .positions = {0}};
  if (pooling == Pooling::last_token)
    request.positions[0] = static_cast<int>(request.tokens.size()) - 1;
  if (pooling == Pooling::mean || pooling == Pooling::max) {
    request.positions = all_positions(request.tokens);
    request.readout = pooling == Pooling::mean ? Readout::mean_state : Readout::max_state;
  }
  return request;
}

class RelevanceReward final : public Reward {
 public:
  RelevanceReward(Spec& spec, Models& models)
      : relevance_(spec, models),
        to_reference_(spec.take_choice("against", {"prompt", "reference"}) == "reference") {}

  RewardTraits traits() const override {
    RewardTraits traits{
        .waits = true, .reads_final_text = true, .changed_in = relevance_.changed_in()};
    (to_reference_ ? traits.reference : traits.prompt) = Need::required;
    return traits;
  }

  PendingScore start(const Group& group, const Trajectory& trajectory) const override {
    const std::string anchor = to_reference_
                                   ? required_reference(group)
                                   : prompt_text(without_rendering(required_prompt(group)));
    return relevance_.start(anchor, std::string(final_text(group, trajectory)), group.caller);
  }

 private:
  Relevance relevance_;
  bool to_reference_;
};

}  // namespace

Relevance::Relevance(Spec& spec, Models& models)
    : scorer_(take_encoder(spec, models)),
      marks_(scorer_),
      pooling_(scorer_.model().pooling()),
      is_cosine_(spec.take_choice("similarity", {"dot", "cosine"}) == "cosine") {}

Relevance::Embedding Relevance::embed(const std::string& text, const Caller& caller) const {
  std::vector<Token> tokens = scorer_.quoting().encode_plain(text);
  const std::size_t count = tokens.size() + 2;
  keep_last(tokens, scorer_.limit() - 2);
  tokens.insert(tokens.begin(), marks_.start);
  tokens.push_back(marks_.separator);
  EvaluateRequest request = pooled(std::move(tokens), pooling_);
  request.caller = caller;
  return {.values = scorer_.model().evaluator().evaluate(std::move(request)), .tokens = count};
}

Relevance::Embedding Relevance::embed_anchor(const std::string& text, const Caller& caller) const {
  const std::lock_guard lock(mutex_);
  if (const auto known = anchors_.find(text); known != anchors_.end()) return known->second;
  if (anchors_.size() == most_anchors) anchors_.clear();
  return anchors_[text] = embed(text, {.stop = caller.stop});
}

PendingScore Relevance::start(const std::string& anchor, const std::string& response,
                              const Caller& caller) const {
  return deferred([this, first = embed_anchor(anchor, caller), second = embed(response, caller)] {
    const std::vector<float>& one = first.values.get();
    const std::vector<float>& other = second.values.get();
    const double lengths = is_cosine_ ? std::sqrt(dot(one, one) * dot(other, other)) : 1;
    Score score{.value = dot(one, other) / lengths};
    scorer_.note_cut(std::max(first.tokens, second.tokens), "its start", score);
    return score;
  });
}

std::unique_ptr<Reward> make_relevance_reward(Spec& spec, Models& models) {
  return std::make_unique<RelevanceReward>(spec, models);
}

}  // namespace rollmark
