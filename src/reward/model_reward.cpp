// Reward models that give one number for a whole response.
#include <algorithm>

#include "core/fail.h"
#include "core/messages.h"
#include "core/strings.h"
#include "reward/head.h"
#include "reward/kinds.h"
#include "reward/scorer.h"

namespace rollmark {
namespace {

struct Input {
  EvaluateRequest request;
  /// Before any cut.
  std::size_t tokens;
  const char* dropped = "its start";
};

struct Format {
  Head head;
  std::function<Input(const std::vector<Message>& prompt, const std::string& response)> input;
};

std::vector<Message> with_response(std::vector<Message> messages, const std::string& response) {
  messages.push_back({.role = "assistant", .content = response});
  return messages;
}

/// Cut from the left, and read at the last token.
Input ending_of(const Scorer& scorer, std::vector<Token> tokens) {
  const std::size_t count = tokens.size();
  keep_last(tokens, scorer.limit());
  const int last = static_cast<int>(tokens.size()) - 1;
  return {.request = {.tokens = std::move(tokens), .positions = {last}}, .tokens = count};
}

Format classifier(Spec& spec, Scorer& scorer) {
  const Head head = Head().add_layer(scorer.model(), "score", 1);
  scorer.require_template("A sequence classifier");
  scorer.take_limit(spec);
  return {head, [&scorer](const auto& prompt, const auto& response) {
            const auto messages = scorer.quoting().quoted(with_response(prompt, response));
            const std::string text = scorer.chat().render(messages, ChatFormat::Ending::closed);
            Input input = ending_of(scorer, scorer.quoting().encode(text).ids);
            // As in transformers, also where the pad id is the one that ends a turn.
            int& read = input.request.positions[0];
            while (read > 0 && input.request.tokens[read] == scorer.info().pad_id) --read;
            return input;
          }};
}

Format starling(Spec& spec, Scorer& scorer) {
  scorer.take_limit(spec, 2048);
  return {Head().add_layer(scorer.model(), "v_head", 1),
          [&scorer](const auto& prompt, const auto& response) {
            std::string text;
            for (const Message& turn : scorer.quoting().quoted(with_response(prompt, response))) {
              text += fmt::format("<|im_start|>{}\n{}<|im_end|>\n", turn.role, message_text(turn));
            }
            text.pop_back();
            return ending_of(scorer, scorer.quoting().encode(text).ids);
          }};
}

/// A query in the form of the HH data, unless it has that form already.
std::string apo_query(const std::vector<Message>& prompt) {
  std::string text = prompt_text(prompt);
  if (prompt.size() == 1 && trimmed(text).starts_with("Human:")) return text;
  return dialogue_text(prompt) + "\n\nAssistant: ";
}

Format apo(Spec& spec, Scorer& scorer) {
  constexpr Token begin_id = 1;
  constexpr Token end_id = 2;
  constexpr Token separator_id = 4;
  const bool has_separator = spec.take_switch("sep", true);
  const std::string pooling =
      spec.take_choice("pooling", {"last", "eos", "average", "max"}).value_or("last");
  scorer.take_limit(spec, 512);
  Head head = Head().add_layer(scorer.model(), "reward_head", 1);
  if (pooling == "average" || pooling == "max") head.keep_on_host();
  return {head, [=, &scorer](const auto& prompt, const auto& response) {
            std::vector<Token> tokens{begin_id};
            append(tokens, scorer.quoting().encode_plain(apo_query(prompt)));
            if (has_separator) tokens.push_back(separator_id);
            append(tokens, scorer.quoting().encode_plain(response));
            tokens.push_back(end_id);

            Input input = ending_of(scorer, std::move(tokens));
            EvaluateRequest& request = input.request;
            if (pooling == "last") --request.positions[0];
            if (pooling == "average") request.readout = Readout::mean_state;
            if (pooling == "max") request.readout = Readout::max_state;
            if (request.readout != Readout::states)
              request.positions = all_positions(request.tokens);
            return input;
          }};
}

/// The `longest_first` rule of transformers.
void shorten_pair(std::vector<Token>& first, std::vector<Token>& second, std::size_t room) {
  if (first.size() + second.size() <= room) return;
  const bool is_first_longer = first.size() > second.size();
  std::vector<Token>& shorter = is_first_longer ? second : first;
  std::vector<Token>& longer = is_first_longer ? first : second;
  shorter.resize(std::min(shorter.size(), room / 2));
  longer.resize(room - shorter.size());
}

Format cross_encoder(Spec& spec, Scorer& scorer) {
  const Model& model = scorer.model();
  // The last layer is the one to name where a BERT has no head.
  Head().add_layer(model, "classifier", 1);
  Head head;
  head.add_layer(model, "bert.pooler.dense", model.info().hidden_size, Activation::tanh);
  head.add_layer(model, "classifier", 1);
  scorer.take_limit(spec);
  return {head, [&scorer, marks = EncoderMarks(scorer)](const auto& prompt, const auto& response) {
            constexpr int mark_count = 3;
            std::vector<Token> question = scorer.quoting().encode_plain(prompt_text(prompt));
            std::vector<Token> answer = scorer.quoting().encode_plain(response);
            const std::size_t count = question.size() + answer.size() + mark_count;
            shorten_pair(question, answer, scorer.limit() - mark_count);

            EvaluateRequest request{.tokens = {marks.start}, .positions = {0}};
            append(request.tokens, question);
            request.tokens.push_back(marks.separator);
            request.second_text = static_cast<int>(request.tokens.size());
            append(request.tokens, answer);
            request.tokens.push_back(marks.separator);
            return Input{.request = std::move(request),
                         .tokens = count,
                         .dropped = "the end of the longer text"};
          }};
}

std::string format_of(const Model& model) {
  const auto has = [&](const char* tensor) { return !model.shape_of(tensor).empty(); };
  if (model.info().is_encoder) return "cross-encoder";
  if (has("reward_head.weight")) return "apo";
  return has("v_head.weight") ? "starling" : "classifier";
}

Format take_format(Spec& spec, Scorer& scorer) {
  const Model& model = scorer.model();
  if (model.info().architecture.ends_with("ForTokenClassification")) {
    fail(ErrorCode::model, "{} scores tokens, not responses. {}", spec.model, advice_for(model));
  }
  const std::string name =
      spec.take_choice("format", {"classifier", "starling", "apo", "cross-encoder"})
          .value_or(format_of(model));
  if (model.info().is_served && name != "classifier") {
    fail(ErrorCode::usage, "a server runs only the format classifier, not {}. Remove server=.",
         name);
  }
  if (name == "starling") return starling(spec, scorer);
  if (name == "apo") return apo(spec, scorer);
  return name == "classifier" ? classifier(spec, scorer) : cross_encoder(spec, scorer);
}

class ModelReward final : public Reward {
 public:
  ModelReward(Spec& spec, Models& models)
      : scorer_(spec, models, HeadScope::sequence), format_(take_format(spec, scorer_)) {}

  RewardTraits traits() const override {
    return {.prompt = Need::required, .waits = true, .reads_final_text = true};
  }

  PendingScore start(const Group& group, const Trajectory& trajectory) const override {
    const std::string response(final_text(group, trajectory));
    Input input = format_.input(required_prompt(group), response);
    input.request.caller = group.caller;
    input.request.head = format_.head.for_request();
    Score score;
    scorer_.note_cut(input.tokens, input.dropped, score);
    auto state = scorer_.model().evaluator().evaluate(std::move(input.request));
    return deferred([this, score, state = std::move(state)]() mutable {
      score.value = format_.head(state.get())[0];
      return score;
    });
  }

 private:
  Scorer scorer_;
  Format format_;
};

}  // namespace

std::unique_ptr<Reward> make_model_reward(Spec& spec, Models& models) {
  return std::make_unique<ModelReward>(spec, models);
}

}  // namespace rollmark
