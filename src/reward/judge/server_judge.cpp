#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "base/strings.h"
#include "reward/judge/judge.h"
#include "reward/judge/rubric.h"

namespace rollmark {
namespace {

using Alternative = std::pair<std::string, double>;

/// A server finds special tokens anywhere in a message, and its tokenizer is not known here. These
/// start the ones that mark turns in the published families.
constexpr std::string_view special_starts =
    "<| <｜ <s> </s> <bos> <eos> <sop> <eop> <start_of_ <end_of_ <turn|> <seed: </seed: <SPECIAL_ "
    "<extra_id_ <reserved_ <role> </role> <用户> <AI> [INST] [/INST] [SYSTEM_PROMPT] "
    "[/SYSTEM_PROMPT] [TOOL_ [/TOOL_ [AVAILABLE_TOOLS] [gMASK] [|system [|user [|assistant [|tool "
    "[|endofturn ]~b] ]~!b[ [e~[";
constexpr std::string_view zero_width_space = "\u200B";

/// The label that a text starts but does not finish, if there is one.
const std::string* label_begun_by(std::string_view text, const std::vector<std::string>& labels) {
  for (const std::string& label : labels) {
    if (!text.empty() && label.starts_with(text) && label != text) return &label;
  }
  return nullptr;
}

class ServerJudge final : public Judge {
 public:
  ServerJudge(JudgeOptions options, std::shared_ptr<TextChat> chat)
      : options_(std::move(options)), chat_(std::move(chat)) {
    if (options_.method != JudgeMethod::expected) return;
    for (const std::string& label : options_.labels) {
      if (const std::string* longer = label_begun_by(label, options_.labels)) {
        fail(ErrorCode::usage,
             "a first token may not tell the label \"{}\" from \"{}\". Choose other labels, or "
             "method=generate.",
             label, *longer);
      }
    }
  }

  std::string quoted(std::string_view text) const override {
    std::string result(text);
    for (const std::string_view start : split(special_starts, ' ')) {
      result = replaced(result, start,
                        fmt::format("{}{}{}", start[0], zero_width_space, start.substr(1)));
    }
    return result;
  }

  PendingScore ask(const std::vector<Message>& messages, const Caller& caller) const override {
    ChatRequest request{
        .messages = messages, .max_tokens = options_.max_tokens, .stop = caller.stop};
    if (options_.method == JudgeMethod::generate) request.verdicts = options_.labels;
    if (options_.method == JudgeMethod::expected) {
      request.max_tokens = 1;
      request.wants_alternatives = true;
    }
    return deferred(
        [this, reply = chat_->ask(request)]() mutable { return score_of(reply.get()); });
  }

 private:
  Score score_of(const ChatReply& reply) const {
    if (options_.method == JudgeMethod::expected) return weigh(reply);
    if (reply.is_cut) refuse_cut_reply();
    return options_.chosen_score(read_verdict(reply.text, options_.labels));
  }

  Score weigh(const ChatReply& reply) const {
    if (reply.alternatives.empty()) {
      fail(ErrorCode::model, "The server gives no log-probabilities. Use method=generate.");
    }
    std::vector<double> weights(options_.labels.size());
    for (const auto& [token, logprob] : reply.alternatives) {
      const auto label = std::ranges::find(options_.labels, trimmed(token));
      if (label != options_.labels.end())
        weights[label - options_.labels.begin()] += std::exp(logprob);
    }
    const std::string likeliest =
        std::ranges::max(reply.alternatives, {}, &Alternative::second).first;
    if (const std::string* label = label_begun_by(trimmed(likeliest), options_.labels)) {
      fail(ErrorCode::model,
           "The label \"{}\" is not one token for the judge. Use method=generate.", *label);
    }
    if (std::accumulate(weights.begin(), weights.end(), 0.0) < least_label_probability) {
      fail(ErrorCode::model,
           "The judge starts its reply with \"{}\", and hardly ever with a label. Use "
           "method=generate.",
           excerpt(likeliest));
    }
    return options_.expected_score(weights);
  }

  JudgeOptions options_;
  std::shared_ptr<TextChat> chat_;
};

}  // namespace

std::unique_ptr<Judge> make_server_judge(JudgeOptions options, std::shared_ptr<TextChat> chat) {
  return std::make_unique<ServerJudge>(std::move(options), std::move(chat));
}

}  // namespace rollmark
