#include "reward/judge/embedded_judge.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "base/strings.h"
#include "reward/judge/rubric.h"
#include "reward/models/scorer.h"
#include "rollout/sampling.h"

namespace rollmark {
namespace {

using Spellings = std::vector<std::vector<Token>>;

bool starts_with(std::span<const Token> tokens, std::span<const Token> start) {
  return std::ranges::mismatch(start, tokens).in1 == start.end();
}

/// The tokens that lead on to one of the spellings, each once.
std::vector<Token> next_tokens(const Spellings& spellings, std::span<const Token> generated) {
  std::vector<Token> next;
  for (const std::vector<Token>& spelling : spellings) {
    if (spelling.size() <= generated.size() || !starts_with(spelling, generated)) continue;
    const Token id = spelling[generated.size()];
    if (std::ranges::count(next, id) == 0) next.push_back(id);
  }
  return next;
}

double probability_of(std::span<const Token> ids, std::span<const float> logits) {
  const float best = std::ranges::max(logits);
  double total = 0;
  for (const float logit : logits) total += std::exp(logit - best);
  double chosen = 0;
  for (const Token id : ids) chosen += std::exp(logits[id] - best);
  return chosen / total;
}

void require_likely_labels(double probability) {
  if (std::isnan(probability))
    fail(ErrorCode::model, "The judge's logits are not numbers. Try --dtype f32.");
  if (probability >= least_label_probability) return;
  fail(ErrorCode::model,
       "The judge hardly ever starts its reply with a label: they have {:.2g}% of its probability, "
       "and need {:g}%. Make the rubric ask for a label alone, or use method=free.",
       100 * probability, 100 * least_label_probability);
}

class EmbeddedJudge final : public Judge {
 public:
  EmbeddedJudge(JudgeOptions options, std::string_view reply_start, Spec& spec, Models& models)
      : options_(std::move(options)),
        scorer_(spec, models),
        reply_start_(options_.method == JudgeMethod::free ? "" : reply_start) {
    scorer_.require_text_writer("A judge");
    scorer_.require_template("A judge");
    scorer_.take_limit(spec);
    if (options_.method != JudgeMethod::free) spell_labels();
    if (options_.method == JudgeMethod::expected) first_tokens_ = first_tokens();
    if (options_.method == JudgeMethod::generate) end_spellings();
    if (2 * reply_tokens() > scorer_.limit()) {
      fail(ErrorCode::usage,
           "a reply of {} tokens would take over half of the limit of {}. Lower max_tokens.",
           reply_tokens(), scorer_.limit());
    }
  }

  std::string quoted(std::string_view text) const override {
    return scorer_.quoting().quoted(text);
  }

  PendingScore ask(const std::vector<Message>& messages, const Caller& caller) const override {
    std::vector<Token> tokens = scorer_.quoting().encode(render(messages)).ids;
    append(tokens, space_);
    Score cut;
    scorer_.note_cut(tokens.size() + reply_tokens(), "its middle", cut);
    if (cut.truncated) {
      const int room = scorer_.limit() - reply_tokens();
      tokens.erase(tokens.begin() + room / 2, tokens.end() - (room - room / 2));
    }
    PendingScore pending = options_.method == JudgeMethod::expected
                               ? weigh(std::move(tokens), caller)
                               : generate(std::move(tokens), caller);
    return deferred([cut, pending = std::move(pending)]() mutable {
      Score score = pending.get();
      score.truncated = cut.truncated;
      score.reason = cut.reason;
      return score;
    });
  }

 private:
  std::string render(const std::vector<Message>& messages) const {
    using enum ChatFormat::Ending;
    const auto ending = options_.method == JudgeMethod::free ? open : direct;
    return scorer_.chat().render(messages, ending) + reply_start_;
  }

  /// Mistral's and Llama 2's templates put a space before each reply.
  bool replies_after_a_space() const {
    using enum ChatFormat::Ending;
    const std::vector<Message> turns{{"user", "1"}, {"assistant", "1"}};
    const std::string question = scorer_.chat().render(std::span(turns).first(1), direct);
    return scorer_.chat().render(turns, closed).starts_with(question + ' ');
  }

  void spell_labels() {
    std::string space = replies_after_a_space() ? " " : "";
    if (!reply_start_.empty()) {
      reply_start_.insert(0, space);
      space = " ";
    }
    const std::string context = render({{"user", "1"}});
    for (const std::string& label : options_.labels) {
      spellings_.push_back(scorer_.quoting().continuation(context, space + label));
      for (const Token id : spellings_.back())
        check_token(id, scorer_.info().vocabulary_size, "A label");
    }
    // Most tokenizers keep a space apart from a digit, so it would be every label's first token.
    const auto is_long = [](const std::vector<Token>& spelling) { return spelling.size() > 1; };
    const std::vector<Token> first = next_tokens(spellings_, {});
    const bool share_a_start = first.size() == 1 && std::ranges::all_of(spellings_, is_long);
    if (share_a_start && trimmed(scorer_.chat().tokenizer().bytes(first[0])).empty()) {
      space_ = first;
      for (std::vector<Token>& spelling : spellings_) spelling.erase(spelling.begin());
    }
    bare_spellings_ = spellings_;
  }

  std::vector<Token> first_tokens() const {
    std::vector<Token> ids;
    for (const std::vector<Token>& spelling : spellings_) {
      if (spelling.empty() || std::ranges::count(ids, spelling[0]) > 0) {
        fail(ErrorCode::usage,
             "the label \"{}\" starts with the same token as another. Choose other labels, or "
             "method=generate.",
             options_.labels[ids.size()]);
      }
      ids.push_back(spelling[0]);
    }
    return ids;
  }

  /// Where one label is the start of another, as 1 is of 10, the end token tells them apart.
  void end_spellings() {
    const std::vector<Token>& ends = scorer_.info().end_tokens;
    const std::optional<Token> end = scorer_.special_id("eos_token");
    if (!end && ends.empty())
      fail(ErrorCode::model, "the model has no end token. Use method=expected.");
    for (std::vector<Token>& spelling : spellings_) {
      const auto goes_on = [&](const auto& other) { return starts_with(other, spelling); };
      if (std::ranges::count_if(bare_spellings_, goes_on) > 1)
        spelling.push_back(end ? *end : ends[0]);
    }
  }

  int reply_tokens() const {
    if (options_.method == JudgeMethod::expected) return 0;
    if (options_.method == JudgeMethod::free) return options_.max_tokens;
    return static_cast<int>(std::ranges::max(spellings_, {}, &std::vector<Token>::size).size());
  }

  PendingScore weigh(std::vector<Token> tokens, const Caller& caller) const {
    auto logprobs = scorer_.model().next_logprobs(std::move(tokens), first_tokens_, caller);
    return deferred([this, logprobs = std::move(logprobs)]() mutable {
      std::vector<double> weights;
      for (const double logprob : logprobs.get()) weights.push_back(std::exp(logprob));
      require_likely_labels(std::accumulate(weights.begin(), weights.end(), 0.0));
      return options_.expected_score(weights);
    });
  }

  PendingScore generate(std::vector<Token> tokens, const Caller& caller) const {
    GenerateRequest request{.prompt = std::move(tokens),
                            .sampling = {.temperature = 0, .max_tokens = reply_tokens()},
                            .keep_cached = false,
                            .stop = caller.stop};
    const auto chances = std::make_shared<std::vector<double>>();
    if (options_.method == JudgeMethod::generate)
      request.sampling.processors = {one_of_the_labels(chances)};
    if (caller.meter) caller.meter->requested += std::ssize(request.prompt);
    auto reply = std::move(scorer_.model().engine().generate({std::move(request)})[0]);
    return deferred([this, chances, meter = caller.meter, reply = std::move(reply)]() mutable {
      const Generation written = reply.get();
      if (meter) {
        meter->computed += written.computed_tokens;
        meter->generated += std::ssize(written.segment.ids);
      }
      require_likely_labels(
          std::accumulate(chances->begin(), chances->end(), 1.0, std::multiplies()));
      return options_.chosen_score(label_in(written));
    });
  }

  /// Allows only what leads on to a label. Until one is whole, notes how likely the model was to
  /// do so by itself. It owns what it reads, since a request can outlive its judge.
  LogitsProcessor one_of_the_labels(const std::shared_ptr<std::vector<double>>& chances) const {
    return [chances, bare = bare_spellings_, padded = padded_spellings()](
               std::span<const Token> generated, std::span<float> logits) {
      std::vector<Token> next = next_tokens(padded, generated);
      const auto is_written = [&](const auto& label) { return starts_with(generated, label); };
      if (std::ranges::none_of(bare, is_written)) chances->push_back(probability_of(next, logits));
      allow_only(std::move(next))(generated, logits);
    };
  }

  /// Of one length, so that a short label leaves the model something to write.
  Spellings padded_spellings() const {
    Spellings padded = spellings_;
    for (std::vector<Token>& spelling : padded) spelling.resize(reply_tokens(), spelling.back());
    return padded;
  }

  std::size_t label_in(const Generation& reply) const {
    const std::vector<Token>& ids = reply.segment.ids;
    if (options_.method == JudgeMethod::free) {
      if (reply.finish_reason == FinishReason::length) refuse_cut_reply();
      return read_verdict(scorer_.chat().tokenizer().decode(std::span(ids).first(ids.size() - 1)),
                          options_.labels);
    }
    for (std::size_t label = 0; label < spellings_.size(); ++label) {
      if (starts_with(ids, spellings_[label])) return label;
    }
    fail(ErrorCode::model, "The judge ended its turn inside a label. Choose other labels.");
  }

  JudgeOptions options_;
  Scorer scorer_;
  std::string reply_start_;
  /// The token between that and any label, if there is one.
  std::vector<Token> space_;
  Spellings spellings_;
  /// Without end tokens.
  Spellings bare_spellings_;
  std::vector<Token> first_tokens_;
};

}  // namespace

std::unique_ptr<Judge> make_embedded_judge(JudgeOptions options, std::string_view reply_start,
                                           Spec& spec, Models& models) {
  return std::make_unique<EmbeddedJudge>(std::move(options), reply_start, spec, models);
}

}  // namespace rollmark
