#include "reward/models/prm_format.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/strings.h"
#include "text/placeholders.h"

namespace rollmark {
namespace {

using Steps = std::span<const std::string>;

/// An input that is one text, in which each step is read at its last token.
struct Layout {
  std::string prefix;
  std::string step;
  std::string between{};
  bool has_bos = false;
  /// The prefix is the user's turn, and the steps are the assistant's.
  bool is_chat = false;
  std::optional<std::string> system{};
};

/// A step that starts as the layout would start it, such as with "Step 2: ", does so only once.
std::string write_step(const Layout& layout, std::size_t index, std::string_view step) {
  const std::string number = std::to_string(index + 1);
  const std::string start =
      filled(layout.step.substr(0, layout.step.find("{step}")), {{"number", number}});
  if (layout.step.find("{number}") != std::string::npos && step.starts_with(start))
    step.remove_prefix(start.size());
  return filled(layout.step, {{"number", number}, {"step", step}});
}

MarkedTokens lay_out(const Scorer& scorer, const Layout& layout, const std::string& question,
                     Steps steps) {
  const Quoting& quoting = scorer.quoting();
  const std::string prefix = filled(layout.prefix, {{"prompt", quoting.quoted(question)}});
  std::string body;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (i > 0) body += layout.between;
    body += write_step(layout, i, quoting.quoted(steps[i]));
    body += place_mark;
  }
  if (layout.is_chat) {
    std::vector<Message> messages{{"user", prefix}, {"assistant", body}};
    if (layout.system) messages.insert(messages.begin(), {"system", *layout.system});
    return quoting.encode(scorer.chat().render(messages, ChatFormat::Ending::closed));
  }
  MarkedTokens input = quoting.encode(prefix + body);
  if (const auto bos = layout.has_bos ? scorer.special_id("bos_token") : std::nullopt) {
    input.ids.insert(input.ids.begin(), *bos);
    for (int& place : input.places) ++place;
  }
  return input;
}

PrmFormat with_layout(const Scorer& scorer, Head head, const Layout& layout) {
  if (layout.is_chat) scorer.require_template("This format");
  const auto encode = [&scorer, layout](const std::string& question, Steps steps) {
    return lay_out(scorer, layout, question, steps);
  };
  return {.head = std::move(head), .input = encode, .tags = layout.step + layout.between};
}

/// The logits of the two tokens that may follow `context`.
Head verdict_head(const Scorer& scorer, const std::string& context, const std::string& bad,
                  const std::string& good) {
  if (scorer.info().is_served) {
    fail(ErrorCode::usage, "this format reads logits, which servers do not give. {}",
         advice_for(scorer.model()));
  }
  if (!scorer.info().writes_text) {
    fail(ErrorCode::model, "this format reads the logits of a language model, and {} is a {}. {}",
         scorer.info().name, scorer.info().architecture, advice_for(scorer.model()));
  }
  std::vector<Token> ids;
  for (const std::string& text : {bad, good}) {
    const std::vector<Token> tokens = scorer.quoting().continuation(context, text);
    if (tokens.size() != 1 || ids == tokens) {
      fail(ErrorCode::model, "\"{}\" is not one token of its own for {}. Check the format.", text,
           scorer.info().name);
    }
    ids.push_back(tokens[0]);
  }
  return Head::of_tokens(scorer.model(), ids);
}

PrmFormat math_shepherd(const Scorer& scorer) {
  return with_layout(scorer, verdict_head(scorer, "1 ки", " -", " +"),
                     {.prefix = "{prompt} ",
                      .step = "Step {number}: {step} ки",
                      .between = "\n",
                      .has_bos = true});
}

PrmFormat qwen(const Scorer& scorer) {
  Head head;
  head.add_layer(scorer.model(), "score.0", scorer.info().hidden_size, Activation::relu);
  head.add_layer(scorer.model(), "score.2", 2);
  if (scorer.chat().tokenizer().encode("<extra_0>").size() != 1) {
    fail(ErrorCode::model, "its tokenizer has no token <extra_0>. Name Qwen's with tokenizer=.");
  }
  return with_layout(
      scorer, std::move(head),
      {.prefix = "{prompt}",
       .step = "{step}<extra_0>",
       .is_chat = true,
       .system = "Please reason step by step, and put your final answer within \\boxed{}."});
}

PrmFormat rlhflow(const Scorer& scorer) {
  scorer.require_template("This format");
  const auto render = [&scorer](const std::string& question, Steps steps) {
    std::vector<Message> messages;
    for (const std::string& step : steps) {
      const std::string text =
          (messages.empty() ? question + " " : "") + std::string(trimmed(step));
      messages.push_back({"user", scorer.quoting().quoted(text)});
      messages.push_back({"assistant", fmt::format("+{}", place_mark)});
    }
    return scorer.chat().render(messages, ChatFormat::Ending::closed);
  };
  const std::string sample = render("1", std::array{std::string("1")});
  const std::string before_plus = sample.substr(0, sample.find(place_mark) - 1);
  return {verdict_head(scorer, before_plus, "-", "+"),
          [&scorer, render](const std::string& question, Steps steps) {
            MarkedTokens input = scorer.quoting().encode(render(question, steps));
            for (int& place : input.places) --place;
            return input;
          }};
}

void mark_end(MarkedTokens& input) {
  input.places.push_back(static_cast<int>(input.ids.size()) - 1);
}

PrmFormat skywork(const Scorer& scorer) {
  const Head head = Head().add_layer(scorer.model(), "v_head.summary", 1);
  const std::vector<Token> newline = scorer.chat().tokenizer().encode("\n");
  if (newline.empty()) fail(ErrorCode::model, "its tokenizer drops newlines. Check the format.");
  const auto encode = [&scorer, newline = newline.back()](const std::string& question,
                                                          Steps steps) {
    const Quoting& quoting = scorer.quoting();
    MarkedTokens input =
        quoting.encode(scorer.chat().special_token("bos_token") + quoting.quoted(question) + "\n");
    for (const std::string& step : steps) {
      for (const std::string_view line : split(step, '\n')) {
        append(input.ids, quoting.encode_plain(line));
        input.ids.push_back(newline);
      }
      mark_end(input);
    }
    return input;
  };
  return {.head = head, .input = encode, .has_line_steps = true};
}

PrmFormat trl(Spec& spec, const Scorer& scorer) {
  if (scorer.info().architecture.ends_with("ForSequenceClassification")) {
    fail(ErrorCode::model, "{} scores whole texts, not steps. {}", spec.model,
         advice_for(scorer.model()));
  }
  const Head head = Head().add_layer(scorer.model(), "score", 2);
  const std::string step_end = with_newlines(spec.take("step_end").value_or("\n"));
  const std::vector<Token> end = scorer.chat().tokenizer().encode(step_end);
  if (end.empty()) fail(ErrorCode::usage, "step_end is empty. Give the separator of its training.");
  const auto encode = [&scorer, end, bos = scorer.special_id("bos_token")](
                          const std::string& question, Steps steps) {
    MarkedTokens input;
    if (bos) input.ids.push_back(*bos);
    append(input.ids, scorer.quoting().encode_plain(question));
    for (const std::string& step : steps) {
      append(input.ids, scorer.quoting().encode_plain(step));
      append(input.ids, end);
      mark_end(input);
    }
    return input;
  };
  return {.head = head, .input = encode, .tags = step_end};
}

Head take_custom_head(Spec& spec, const Scorer& scorer, const Layout& layout) {
  const auto layer = spec.take("head");
  const auto good = spec.take("good");
  const auto bad = spec.take("bad");
  if (good && bad && !layer) return verdict_head(scorer, write_step(layout, 0, "1"), *bad, *good);
  if (!layer || good || bad) {
    fail(ErrorCode::usage,
         "a custom format needs either good= and bad=, two tokens, or head=, the name of a layer.");
  }
  const Model::Shape shape = scorer.model().shape_of(*layer + ".weight");
  return Head().add_layer(scorer.model(), *layer, !shape.empty() && shape[0] == 1 ? 1 : 2);
}

PrmFormat custom(Spec& spec, const Scorer& scorer) {
  Layout layout{.prefix = "",
                .step = spec.take("step").value_or(""),
                .between = spec.take("between").value_or(""),
                .is_chat = spec.take_switch("chat", false)};
  layout.prefix = spec.take("prefix").value_or(layout.is_chat ? "{prompt}" : "{prompt}\n");
  if (layout.is_chat) {
    layout.system = spec.take("system");
  } else {
    layout.has_bos = spec.take_switch("bos", true);
  }
  if (!has_placeholder(layout.step, "step") || !has_placeholder(layout.prefix, "prompt")) {
    fail(
        ErrorCode::usage,
        R"(a custom format needs {{step}} in step=, and {{prompt}} in any prefix=. An example: step="{{step}}\n".)");
  }
  return with_layout(scorer, take_custom_head(spec, scorer, layout), layout);
}

}  // namespace

PrmFormat take_prm_format(Spec& spec, const Scorer& scorer) {
  const auto name =
      spec.take_choice("format", {"math-shepherd", "rlhflow", "qwen", "skywork", "trl", "custom"});
  if (scorer.info().is_encoder) {
    fail(ErrorCode::model, "prm needs a decoder, and {} is none. {}", spec.model,
         advice_for(scorer.model()));
  }
  if (!name) fail(ErrorCode::usage, "it needs a format=. {}", advice_for(scorer.model()));
  if (name == "math-shepherd") return math_shepherd(scorer);
  if (name == "rlhflow") return rlhflow(scorer);
  if (name == "qwen") return qwen(scorer);
  if (name == "skywork") return skywork(scorer);
  return name == "trl" ? trl(spec, scorer) : custom(spec, scorer);
}

}  // namespace rollmark
