#include <algorithm>

#include "core/fail.h"
#include "reward/head.h"
#include "reward/judge/judge.h"
#include "reward/scorer.h"

namespace rollmark {
namespace {

using Spellings = std::vector<std::vector<Token>>;

/// Allows only what leads on to one of the spellings.
LogitsProcessor one_of(Spellings spellings) {
  return [spellings = std::move(spellings)](std::span<const Token> generated,
                                            std::span<float> logits) {
    std::vector<Token> next;
    for (const std::vector<Token>& spelling : spellings) {
      const auto [rest, rest_of_generated] = std::ranges::mismatch(spelling, generated);
      if (rest != spelling.end() && rest_of_generated == generated.end()) next.push_back(*rest);
    }
    allow_only(std::move(next))(generated, logits);
  };
}

class EmbeddedJudge final : public Judge {
 public:
  EmbeddedJudge(JudgeOptions options, Spec& spec, Models& models)
      : options_(std::move(options)), scorer_(spec, models) {
    scorer_.require_text_writer("A judge");
    scorer_.require_template("A judge");
    scorer_.take_limit(spec);
    const std::string context = render({{"user", "1"}});
    for (const std::string& label : options_.labels)
      spellings_.push_back(scorer_.quoting().continuation(context, label));
    if (options_.method == JudgeMethod::expected)
      head_ = Head::of_tokens(scorer_.model(), first_tokens());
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
    return scorer_.chat().render(messages, options_.method == JudgeMethod::free ? open : direct);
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
    const Spellings bare = spellings_;
    for (std::vector<Token>& spelling : spellings_) {
      const auto goes_on = [&](const auto& other) {
        return std::ranges::mismatch(spelling, other).in1 == spelling.end();
      };
      if (std::ranges::count_if(bare, goes_on) > 1) spelling.push_back(end ? *end : ends[0]);
    }
  }

  int reply_tokens() const {
    if (options_.method == JudgeMethod::expected) return 0;
    if (options_.method == JudgeMethod::free) return options_.max_tokens;
    return static_cast<int>(std::ranges::max(spellings_, {}, &std::vector<Token>::size).size());
  }

  PendingScore weigh(std::vector<Token> tokens, const Caller& caller) const {
    const int last = static_cast<int>(tokens.size()) - 1;
    auto state = scorer_.model().evaluator().evaluate({.tokens = std::move(tokens),
                                                       .positions = {last},
                                                       .caller = caller,
                                                       .head = head_.for_request()});
    return deferred([this, state = std::move(state)]() mutable {
      return options_.expected_score(softmax(head_(state.get())));
    });
  }

  PendingScore generate(std::vector<Token> tokens, const Caller& caller) const {
    GenerateRequest request{.prompt = std::move(tokens),
                            .sampling = {.temperature = 0, .max_tokens = reply_tokens()},
                            .keep_cached = false,
                            .stop = caller.stop};
    if (options_.method == JudgeMethod::generate)
      request.sampling.processors = {one_of(padded_spellings())};
    if (caller.account) caller.account->requested += std::ssize(request.prompt);
    auto reply = std::move(scorer_.model().engine().generate({std::move(request)})[0]);
    return deferred([this, account = caller.account, reply = std::move(reply)]() mutable {
      const Generation written = reply.get();
      if (account) {
        account->computed += written.computed_tokens;
        account->generated += std::ssize(written.segment.ids);
      }
      return options_.chosen_score(label_in(written));
    });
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
      if (std::ranges::mismatch(spellings_[label], ids).in1 == spellings_[label].end())
        return label;
    }
    fail(ErrorCode::model, "The judge ended its turn inside a label. Choose other labels.");
  }

  JudgeOptions options_;
  Scorer scorer_;
  Spellings spellings_;
  Head head_;
};

}  // namespace

std::unique_ptr<Judge> make_embedded_judge(JudgeOptions options, Spec& spec, Models& models) {
  return std::make_unique<EmbeddedJudge>(std::move(options), spec, models);
}

}  // namespace rollmark
