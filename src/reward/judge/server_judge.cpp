#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.h"
#include "core/strings.h"
#include "reward/judge/judge.h"

namespace rollmark {
namespace {

/// A server finds special tokens anywhere in a message, and its tokenizer is not known here. These
/// start the ones that mark turns in the common families.
constexpr std::array special_starts{"<|",
                                    "<｜",
                                    "<s>",
                                    "</s>",
                                    "[INST]",
                                    "[/INST]",
                                    "[SYSTEM_PROMPT]",
                                    "[/SYSTEM_PROMPT]",
                                    "[TOOL_",
                                    "<start_of_turn>",
                                    "<end_of_turn>",
                                    "<bos>",
                                    "<eos>",
                                    "<turn|>"};
constexpr std::string_view zero_width_space = "\u200B";

class ServerJudge final : public Judge {
 public:
  ServerJudge(JudgeOptions options, std::shared_ptr<TextChat> chat)
      : options_(std::move(options)), chat_(std::move(chat)) {}

  std::string quoted(std::string_view text) const override {
    std::string result(text);
    for (const std::string_view start : special_starts) {
      result = replaced(result, start,
                        fmt::format("{}{}{}", start[0], zero_width_space, start.substr(1)));
    }
    return result;
  }

  PendingScore ask(const std::vector<Message>& messages,
                   const std::stop_token& stop) const override {
    ChatRequest request{.messages = messages, .max_tokens = options_.max_tokens, .stop = stop};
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
    if (std::ranges::max(weights) == 0) {
      fail(ErrorCode::model,
           "No label is among the judge's {} likeliest first tokens. Use method=generate.",
           reply.alternatives.size());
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
