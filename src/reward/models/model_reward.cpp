// Reward models that give one number for a whole response.
#include <algorithm>

#include "base/fail.h"
#include "base/strings.h"
#include "reward/kinds.h"
#include "reward/models/head.h"
#include "reward/models/label_choice.h"
#include "reward/models/scorer.h"
#include "rollout/messages.h"
#include "text/rendered_prompt.h"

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
  /// The score is the head's output less the mean, over the deviation.
  double mean = 0;
  double deviation = 1;
  int changed_in = 1;
  LabelChoice label{};
};

bool has_head(const Model& model, const std::string& name) {
  return !model.shape_of(name + ".weight").empty();
}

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
  const Model& model = scorer.model();
  const bool has_two_layers = has_head(model, "score.2");
  const std::string last = has_two_layers ? "score.2" : "score";
  const LabelChoice label = take_label(spec, model, last);
  Head head;
  if (has_two_layers) head.add_layer(model, "score.0", model.info().hidden_size, Activation::relu);
  head.add_layer(model, last, label.outputs);
  scorer.require_template("A sequence classifier");
  scorer.take_limit(spec);
  const auto encode = [&scorer](const auto& prompt, const auto& response) {
    const auto messages = scorer.quoting().quoted(with_response(prompt, response));
    const std::string text = scorer.chat().render(messages, ChatFormat::Ending::closed);
    Input input = ending_of(scorer, scorer.quoting().encode(text).ids);
    // As in transformers, also where the pad id is the one that ends a turn.
    int& read = input.request.positions[0];
    while (read > 0 && input.request.tokens[read] == scorer.info().pad_id) --read;
    return input;
  };
  return {.head = head, .input = encode, .label = label};
}

std::string value_head_name(const Model& model) {
  const std::optional<ValueHead>& saved = model.info().value_head;
  if (saved && !saved->name.empty()) return saved->name;
  return has_head(model, "value_head") ? "value_head" : "score";
}

Format openrlhf(Spec& spec, Scorer& scorer) {
  const std::string name = value_head_name(scorer.model());
  if (scorer.info().is_served && name != "score")
    fail(ErrorCode::usage, "a server runs only a head named score, not {}. Remove server=.",
         excerpt(name));
  const Head head = Head().add_layer(scorer.model(), name, 1);
  scorer.require_template("The format openrlhf");
  scorer.take_limit(spec);
  const std::string end = scorer.chat().special_token("eos_token");
  if (end.empty()) {
    fail(ErrorCode::model,
         "{}: its tokenizer has no eos_token, at which the model is read. Name the one that it was "
         "trained with in tokenizer=.",
         spec.model);
  }
  const auto input = [&scorer, end](const auto& prompt, const auto& response) {
    const auto messages = scorer.quoting().quoted(with_response(prompt, response));
    std::string text = scorer.chat().render(messages, ChatFormat::Ending::closed);
    // As OpenRLHF's RewardDataset ends a text.
    text.erase(text.find_last_not_of('\n') + 1);
    if (!text.ends_with(end)) text += " " + end;
    return ending_of(scorer, scorer.quoting().encode(text).ids);
  };
  ValueHead scale = scorer.info().value_head.value_or(ValueHead());
  if (!spec.take_switch("normalize", true)) scale = {};
  return {.head = head,
          .input = input,
          .mean = scale.mean,
          .deviation = scale.deviation,
          .changed_in = 2};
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

Input pair_of(const Scorer& scorer, const EncoderMarks& marks, std::vector<Token> question,
              std::vector<Token> answer) {
  const EncoderHead& family = scorer.info().encoder_head;
  const int mark_count = 2 + family.separators;
  const std::size_t count = question.size() + answer.size() + mark_count;
  shorten_pair(question, answer, scorer.limit() - mark_count);

  EvaluateRequest request{.tokens = {marks.start}, .positions = {0}};
  append(request.tokens, question);
  request.tokens.insert(request.tokens.end(), family.separators, marks.separator);
  request.second_text = static_cast<int>(request.tokens.size());
  append(request.tokens, answer);
  request.tokens.push_back(marks.separator);
  if (family.reads_mean) {
    request.readout = Readout::mean_state;
    request.positions = all_positions(request.tokens);
  }
  return {.request = std::move(request), .tokens = count, .dropped = "the end of the longer text"};
}

Format cross_encoder(Spec& spec, Scorer& scorer) {
  const Model& model = scorer.model();
  const EncoderHead& family = model.info().encoder_head;
  const LabelChoice label = take_label(spec, model, family.output);
  // The last layer is the one to name where an encoder has no head.
  Head().add_layer(model, family.output, label.outputs);
  Head head;
  head.add_layer(model, family.dense, model.info().hidden_size, family.activation);
  head.add_layer(model, family.output, label.outputs);
  if (!family.norm.empty()) head.add_norm(model, family.norm, family.epsilon);
  if (family.reads_mean) head.keep_on_host();
  scorer.take_limit(spec);
  const auto encode = [&scorer, marks = EncoderMarks(scorer)](const auto& prompt,
                                                              const auto& response) {
    return pair_of(scorer, marks, scorer.quoting().encode_plain(prompt_text(prompt)),
                   scorer.quoting().encode_plain(response));
  };
  return {.head = head, .input = encode, .label = label};
}

/// Starling-RM-34B was tuned from Yi, and keeps its backbone under a name of its own.
bool is_starling(const Model& model) {
  constexpr int yi_vocabulary_size = 64000;
  return has_head(model, "v_head") && model.info().vocabulary_size == yi_vocabulary_size &&
         !model.shape_of("transformer.norm.weight").empty();
}

/// APO's training stores its class and its own pad id.
bool is_apo(const Model& model) {
  constexpr Token pad_id = 3;
  return has_head(model, "reward_head") && model.info().architecture == "LlamaRewardModel" &&
         model.info().pad_id == pad_id;
}

/// A head's name alone proves nothing: Athene-RM has Starling's, and reads another input.
std::string format_of(const Model& model) {
  const ModelInfo& info = model.info();
  if (info.is_encoder) return "cross-encoder";
  if (info.value_head) return "openrlhf";
  if (is_apo(model)) return "apo";
  if (is_starling(model)) return "starling";
  if (has_head(model, "score") && info.architecture.ends_with("ForSequenceClassification"))
    return "classifier";
  for (const auto& [head, format] : {std::pair("reward_head", "apo"),
                                     {"v_head", "starling"},
                                     {"value_head", "openrlhf"},
                                     {"score", "classifier"}}) {
    if (!has_head(model, head)) continue;
    fail(ErrorCode::model,
         "{} is a {} with the head {}, and its config does not show which input it was trained on. "
         "If that is the one that docs/reference/reward-models.md gives for {}, add format={}.",
         info.name, excerpt(info.architecture), head, format, format);
  }
  // A server has its own head. For any other model, this format says which head is missing.
  return "classifier";
}

Format take_format(Spec& spec, Scorer& scorer) {
  const Model& model = scorer.model();
  const std::string& architecture = model.info().architecture;
  if (architecture.ends_with("ForTokenClassification") ||
      architecture.ends_with("ForProcessRewardModel")) {
    fail(ErrorCode::model, "{} scores tokens, not responses. {}", spec.model, advice_for(model));
  }
  const auto given =
      spec.take_choice("format", {"classifier", "openrlhf", "starling", "apo", "cross-encoder"});
  const std::string name = given ? *given : format_of(model);
  if (model.info().is_served && name != "classifier" && name != "openrlhf") {
    fail(ErrorCode::usage,
         "a server runs only the format classifier or openrlhf, not {}. Remove server=.", name);
  }
  if (name == "openrlhf") return openrlhf(spec, scorer);
  if (name == "starling") return starling(spec, scorer);
  if (name == "apo") return apo(spec, scorer);
  return name == "classifier" ? classifier(spec, scorer) : cross_encoder(spec, scorer);
}

class ModelReward final : public Reward {
 public:
  ModelReward(Spec& spec, Models& models)
      : scorer_(spec, models, HeadScope::sequence),
        format_(take_format(spec, scorer_)),
        reads_conversation_(spec.take_switch("conversation", false)) {}

  RewardTraits traits() const override {
    return {.prompt = Need::required,
            .waits = true,
            .reads_final_text = true,
            .changed_in = format_.changed_in};
  }

  PendingScore start(const Group& group, const Trajectory& trajectory) const override {
    const std::string response(final_text(group, trajectory));
    const std::vector<Message> before =
        reads_conversation_ ? with_calls_as_text(conversation_before(group, trajectory))
                            : required_prompt(group);
    Input input = format_.input(without_rendering(before), response);
    input.request.caller = group.caller;
    input.request.head = format_.head.for_request();
    Score score;
    scorer_.note_cut(input.tokens, input.dropped, score);
    auto state = scorer_.model().evaluator().evaluate(std::move(input.request));
    return deferred([this, score, state = std::move(state)]() mutable {
      score.value = (format_.label(format_.head(state.get())) - format_.mean) / format_.deviation;
      return score;
    });
  }

 private:
  Scorer scorer_;
  Format format_;
  bool reads_conversation_;
};

}  // namespace

std::unique_ptr<Reward> make_model_reward(Spec& spec, Models& models) {
  return std::make_unique<ModelReward>(spec, models);
}

}  // namespace rollmark
