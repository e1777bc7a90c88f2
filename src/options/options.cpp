#include "options/options.h"

#include <algorithm>
#include <numeric>

#include "options/option_values.h"
#include "remote/chat_fields.h"
#include "text/steps.h"

namespace rollmark {
namespace {

using enum Option::OnResume;

/// Collects options under one heading after another.
class Table {
 public:
  void heading(std::string group) { group_ = std::move(group); }

  /// `field` gives the option's place in a config. The placeholder is empty for a flag, and ends
  /// in `...` for an option that may be repeated.
  template <typename Field>
  void add(const char* key, const std::string& placeholder, const char* help, Field field,
           Option::OnResume on_resume = fixed) {
    const auto arity = placeholder.ends_with("...") ? Option::Arity::many : Option::Arity::one;
    options.push_back({
        .group = group_,
        .key = key,
        .placeholder = placeholder,
        .help = help,
        .arity = placeholder.empty() ? Option::Arity::flag : arity,
        .on_resume = on_resume,
        .set = [field](RunConfig& config,
                       const Json& value) { option_values::read(value, field(config)); },
        .get =
            [field, key](const RunConfig& config) {
              return is_unsent(config, key) ? Json() : option_values::write(field(config));
            },
    });
  }

  std::vector<Option> options;

 private:
  std::string group_;
};

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a path of members.
#define FIELD(member) [](auto& config) -> auto& { return config.member; }

void add_data_options(Table& table) {
  table.heading("Data");
  table.add("data", "DATA...", "Files, a glob, a run folder, or - for standard input",
            FIELD(data.paths), by_content);
  table.add("out", "DIR",
            "The folder for the results, which run and label resume. For eval, that of the "
            "report; for export, a file",
            FIELD(out), free);
  table.add("limit", "N", "Read only the first N rows", FIELD(data.limit));
  table.add("shard", "I/N", "Take the rows whose number mod N is I", FIELD(data.shard));
  table.add("id_field", "NAME", "The column of ids", FIELD(data.id_field));
  table.add("prompt_field", "NAME", "The column of prompts", FIELD(data.prompt_field));
  table.add("response_field", "NAME", "The column of responses", FIELD(data.response_field), free);
  table.add("reference_field", "NAME", "The column of right answers", FIELD(data.reference_field));
  table.add("label_field", "NAME", "The column of labels", FIELD(data.label_field), free);
}

void add_model_options(Table& table) {
  const auto kv_memory = [](auto& config) {
    return option_values::ByteSize{config.engine.kv_memory};
  };
  table.heading("Model");
  table.add("model", "M", "A name on the Hugging Face hub, or a folder", FIELD(engine.model),
            by_content);
  table.add("tokenizer", "M", "Take the tokenizer from another model", FIELD(engine.tokenizer),
            by_content);
  table.add("chat_template", "FILE", "A Jinja template in place of the model's, or none",
            FIELD(chat_template), by_content);
  table.add("chat_template_kwargs", "JSON", "Further variables for the template",
            [](auto& config) { return option_values::JsonObject{config.chat_template_kwargs}; });
  table.add("dtype", "f32|bf16|f16|int8", "How weights are held (default: as saved)",
            FIELD(engine.dtype));
  table.add("device", "cpu|cuda[:N]|torch:cpu", "Where the models run", FIELD(device), free);
  table.add("threads", "N", "Compute threads; 0 is all cores allowed", FIELD(engine.threads), free);
  table.add("batch_tokens", "N", "The most tokens in one pass; 0 is 256, or 2048 on a GPU",
            FIELD(engine.batch_tokens), free);
  table.add("kv_memory", "SIZE",
            "Cache limit, such as 4GiB (default: a quarter of the memory, or half of a GPU's)",
            kv_memory, free);
}

void add_server_options(Table& table) {
  table.heading("Server");
  table.add("server", "URL...", "An inference server, in place of the embedded engine",
            FIELD(server.urls), free);
  table.add("server_kind", "vllm|sglang|llama|openai", "Its protocol (default: vllm)",
            FIELD(server.kind));
  table.add("server_logprobs", "raw|tempered|processed",
            "The kind that it was launched to give (default: its own)", FIELD(server.logprobs));
  table.add("server_fields", "JSON", "Further fields for a chat API; null leaves one out",
            [](auto& config) { return option_values::JsonObject{config.server.fields}; });
  table.add("concurrency", "N", "Requests in flight over all servers (default: by their kind)",
            FIELD(server.concurrency), free);
  table.add("server_key_env", "NAME", "The environment variable that holds its key",
            FIELD(server.key_variable), free);
  table.add("server_timeout", "SECONDS", "For one try of one request (default: 600 or more)",
            FIELD(server.timeout_seconds), free);
  table.add("server_retries", "N", "Further tries of a request", FIELD(server.retries), free);
  table.add("server_patience", "SECONDS", "How long all servers may be down",
            FIELD(server.patience_seconds), free);
}

void add_serving_options(Table& table) {
  const auto max_body = [](auto& config) { return option_values::ByteSize{config.serve.max_body}; };
  table.heading("Serving");
  table.add("host", "ADDRESS", "Any but loopback needs a token", FIELD(serve.host), free);
  table.add("port", "N", "0 is any that is free", FIELD(serve.port), free);
  table.add("token_env", "NAME", "The environment variable that holds the token",
            FIELD(serve.token_variable), free);
  table.add("max_body", "SIZE", "The largest request", max_body, free);
  table.add("max_batch", "N", "The most responses in one request", FIELD(serve.max_batch), free);
  table.add("max_queue", "N", "The most responses under way", FIELD(serve.max_queue), free);
}

void add_sampling_options(Table& table) {
  table.heading("Sampling");
  table.add("n", "N", "Rollouts for each problem", FIELD(n));
  table.add("temperature", "T", "0 is greedy", FIELD(sampling.temperature));
  table.add("top_k", "K", "Keep the K likeliest tokens; 0 is off", FIELD(sampling.top_k));
  table.add("top_p", "P", "Keep the likeliest tokens up to a total of P", FIELD(sampling.top_p));
  table.add("min_p", "P", "Keep tokens at least P times as likely as the best",
            FIELD(sampling.min_p));
  table.add("max_tokens", "N", "The most response tokens", FIELD(sampling.max_tokens));
  table.add("max_context", "N", "The most prompt plus response tokens (default: the model's)",
            FIELD(max_context));
  table.add("stop", "TEXT...", "End a response with this text", FIELD(sampling.stop));
  table.add("stop_id", "ID...", "End a response with this token", FIELD(sampling.stop_ids));
  table.add("ignore_eos", "", "Go on past the model's end tokens", FIELD(sampling.ignore_eos));
  table.add("seed", "N", "The same seed gives the same rollouts", FIELD(seed));
  table.add("logprobs", "raw|tempered|processed", "Which log-probabilities to store",
            FIELD(sampling.logprobs));
  table.add("system", "TEXT", "System message for prompts that have none", FIELD(system));
}

void add_search_options(Table& table) {
  table.heading("Search");
  table.add("strategy", "sample|beam|dvts", "With a guide, sample is best-of-n",
            FIELD(search.strategy));
  table.add("guide", "R", "The reward that ranks steps: prm, model, judge, confidence or head",
            [](auto& config) { return option_values::OneSpec{config.search.guide}; });
  table.add("width", "N", "Children of each kept beam; n / width are kept", FIELD(search.width));
  table.add("lookahead", "N", "Further steps that the guide sees", FIELD(search.lookahead));
  table.add("max_steps", "N", "A search ends its rollouts here", FIELD(search.max_steps));
  table.add("step_tokens", "N", "A step that reaches no separator ends here",
            FIELD(search.step_tokens));
  table.heading("Labels");
  table.add("completions", "N", "Endings sampled after each step", FIELD(label.completions));
  table.add("bisect", "", "Look only for the first wrong step, which is cheaper",
            FIELD(label.bisect));
}

void add_tool_options(Table& table) {
  table.heading("Tools");
  table.add("tool", "T...", "calculator, python or a URL, with any ,key=value",
            [](auto& config) { return option_values::SpecList{config.tools.specs}; });
  table.add("max_turns", "N", "The most turns of the assistant", FIELD(tools.max_turns));
  table.add("tool_parser", "NAME", "The form of the model's calls (default: the template's)",
            FIELD(tools.parser));
  table.add("tool_calls_in_reasoning", "", "Also run the calls inside the model's reasoning",
            FIELD(tools.calls_in_reasoning));
}

void add_reward_options(Table& table) {
  table.heading("Rewards");
  const auto rewards = [](auto& config) { return option_values::SpecList{config.rewards}; };
  table.add("reward", "R...",
            "KIND[:MODEL][,key=value...]. The kinds: math, whitebox, relevance, model, prm, judge, "
            "confidence, head, tool",
            rewards);
  table.add("aggregate", "min|last|prod|mean", "How the scores of steps become one",
            FIELD(aggregate));
  table.add("step_separator", "TEXT", "What parts a response into steps (default: a blank line)",
            FIELD(step_separator));
  table.add("advantage", "grpo|dr-grpo|rloo", "How a reward is compared with its group",
            FIELD(advantage));
  table.add("advantage_epsilon", "E", "Added to GRPO's standard deviation",
            FIELD(advantage_epsilon));
}

void add_eval_options(Table& table) {
  table.heading("Evaluation");
  table.add("bins", "N", "Bins for the calibration errors", FIELD(eval.bins), free);
  table.add("threshold", "P", "A step or response below it counts as wrong", FIELD(eval.threshold),
            free);
  table.add("save_calibration", "FILE", "Write the fitted calibration, for a reward's calibration=",
            FIELD(eval.save_calibration), free);
  table.add("calibration_method", "temperature|platt|isotonic", "Which one to write",
            FIELD(eval.calibration_method), free);
}

void add_export_options(Table& table) {
  table.heading("Export");
  table.add("format", "sft|preference|stepwise|apo|verl|csv", "The layout of the rows",
            FIELD(exporting.format), free);
  table.add("min_reward", "R", "The least reward of an example, or of a pair's chosen side",
            FIELD(exporting.min_reward), free);
  table.add("min_margin", "R", "The least difference of a pair's rewards",
            FIELD(exporting.min_margin), free);
  table.add("per_problem", "N", "The most examples or pairs (default: all examples, one pair)",
            FIELD(exporting.per_problem), free);
  table.add("plain_text", "", "Texts in place of messages, for a model with no chat template",
            FIELD(exporting.plain_text), free);
  table.add("pad_id", "ID", "The token that pads verl's batches", FIELD(exporting.pad_id), free);
}

#undef FIELD

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = costs[0]++;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      const std::size_t substitution = diagonal + (letter == to[j - 1] ? 0 : 1);
      diagonal = costs[j];
      costs[j] = std::min({substitution, costs[j] + 1, costs[j - 1] + 1});
    }
  }
  return costs.back();
}

}  // namespace

std::string Option::flag() const { return key == "data" ? "DATA" : "--" + replaced(key, "_", "-"); }

bool Option::applies_to(std::string_view command) const {
  const auto is_among = [command](std::initializer_list<std::string_view> commands) {
    return std::ranges::count(commands, command) > 0;
  };
  if (group == "Serving") return command == "serve";
  if (command == "export") {
    return group == "Export" || key == "data" || key == "out" ||
           (key.ends_with("_field") && key != "label_field");
  }
  if (group == "Export") return false;
  if (key == "data" || key == "limit" || key == "shard") return command != "serve";
  if (key == "label_field") return is_among({"eval", "fit"});
  if (key == "response_field") return command != "run";
  if (key == "seed") return command != "score";
  if (key == "out") return is_among({"run", "label", "fit", "eval"});
  if (key == "reward" || key == "aggregate") return command != "fit";
  if (group == "Sampling" || group == "Server" || key == "step_tokens" ||
      key == "chat_template_kwargs")
    return is_among({"run", "label", "serve"});
  if (group == "Tools" || group == "Search" || key.starts_with("advantage"))
    return is_among({"run", "serve"});
  if (group == "Labels") return command == "label";
  return group != "Evaluation" || command == "eval";
}

const std::vector<Option>& run_options() {
  static const std::vector<Option> options = [] {
    Table table;
    add_data_options(table);
    add_model_options(table);
    add_server_options(table);
    add_sampling_options(table);
    add_search_options(table);
    add_tool_options(table);
    add_reward_options(table);
    add_eval_options(table);
    add_serving_options(table);
    add_export_options(table);
    return table.options;
  }();
  return options;
}

const Option& nearest_option(std::string_view key) {
  const std::string plain = lowered(excerpt(key));
  const auto distance = [&](const Option& option) { return edit_distance(plain, option.key); };
  return *std::ranges::min_element(run_options(), {}, distance);
}

Json config_to_json(const RunConfig& config) {
  Json values;
  for (const Option& option : run_options()) {
    if (option.applies_to("run") || option.group == "Labels")
      values[option.key] = option.get(config);
  }
  return values;
}

RunConfig config_from_json(const Json& values, RunConfig config) {
  const bool is_chat = values.contains("server_kind") && values["server_kind"] == "openai";
  for (const auto& [key, value] : values.items()) {
    const Option& option = nearest_option(key);
    if (option.key != key) {
      fail(ErrorCode::usage, R"(unknown key "{}". Did you mean "{}"?)", excerpt(key), option.key);
    }
    // So run.json records a field that was not sent.
    if (is_chat && value.is_null() && is_optional_chat_field(key)) continue;
    at_place(key, [&] { option.set(config, value); });
  }
  return config;
}

std::string step_separator_of(const RunConfig& config) {
  return config.step_separator ? with_newlines(*config.step_separator) : std::string(blank_line);
}

RunKind kind_of(const RunConfig& config) {
  if (config.server.kind == ServerKind::openai) return RunKind::text;
  if (!config.tools.specs.empty() || !config.tools.own.empty()) return RunKind::tools;
  return config.search.guide.empty() ? RunKind::plain : RunKind::guided;
}

}  // namespace rollmark
