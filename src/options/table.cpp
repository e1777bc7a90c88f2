// Every option, declared once. Flags, config keys, Python's keywords, run.json and the check of a
// resumed run all come from here.
#include "environment/tools/toolbox.h"
#include "options/checks.h"
#include "options/option_table.h"
#include "reward/reward_set.h"
#include "strategy/kinds.h"

namespace rollmark {
namespace {

constexpr int most_samples = 65536;

const OptionTable::Commands that_sample{"run", "label", "serve"};
const OptionTable::Commands that_score{"run", "label", "serve", "score", "eval", "audit"};
const OptionTable::Commands with_models{"run", "label", "serve", "score", "eval", "audit", "fit"};
const OptionTable::Commands that_read_files{"run", "label", "score", "eval", "audit", "fit"};
const OptionTable::Commands that_read_rows{"run",  "label", "serve", "score",
                                           "eval", "audit", "fit",   "export"};

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a path of members.
#define FIELD(member) [](auto& config) -> auto& { return config.member; }

void add_data_options(OptionTable& table) {
  table.heading("Data", that_read_rows);
  table
      .add("data", "DATA...",
           "Files, a glob, a run folder, hf:OWNER/NAME[:CONFIG][:SPLIT], or - for standard input",
           FIELD(data.paths))
      .by_content()
      .only_for({"run", "label", "score", "eval", "audit", "fit", "export"})
      .per_call();
  table
      .add("prompt", "TEXT...", "A prompt in place of DATA. Without --out, rollouts are printed",
           FIELD(data.prompts))
      .free()
      .only_for({"run"})
      .per_call();
  table
      .add("out", "DIR",
           "The folder for the results, or - to print them. For eval, that of the "
           "report; for export, a file; for serve, that of finished sessions",
           FIELD(out))
      .free()
      .only_for({"run", "label", "score", "eval", "fit", "export", "serve"})
      .per_call();
  table.add("dry_run", "", "Print the first prompt and what would run, and stop", FIELD(dry_run))
      .free()
      .only_for({"run"})
      .per_call();
  table.add("limit", "N", "Read only the first N rows", FIELD(data.limit))
      .only_for(that_read_files)
      .range(1)
      .per_call();
  table.add("shard", "I/N", "Take the rows whose number mod N is I", FIELD(data.shard))
      .only_for(that_read_files)
      .check(check_shard)
      .per_call();
  table.add("id_field", "NAME", "The column of ids", FIELD(data.id_field)).per_call();
  table.add("prompt_field", "NAME", "The column of prompts", FIELD(data.prompt_field)).per_call();
  table.add("response_field", "NAME", "The column of responses", FIELD(data.response_field))
      .free()
      .only_for({"label", "score", "eval", "audit", "fit", "serve", "export"})
      .per_call();
  table.add("reference_field", "NAME", "The column of right answers", FIELD(data.reference_field))
      .per_call();
  table
      .add("source_field", "NAME", "The column to give figures by (default: data_source)",
           FIELD(data.source_field))
      .free()
      .only_for({"run", "label", "score"})
      .per_call();
  table.add("label_field", "NAME", "The column of labels", FIELD(data.label_field))
      .free()
      .only_for({"eval", "fit"})
      .per_call();
}

void add_model_options(OptionTable& table) {
  const auto kv_memory = [](auto& config) {
    return option_values::ByteSize{config.engine.kv_memory};
  };
  table.heading("Model", with_models);
  table.add("model", "M", "A name on the Hugging Face hub, or a folder", FIELD(engine.model))
      .by_content();
  table.add("tokenizer", "M", "Take the tokenizer from another model", FIELD(engine.tokenizer))
      .by_content();
  table
      .add("chat_template", "FILE", "A Jinja template in place of the model's, or none",
           FIELD(chat_template))
      .by_content()
      .per_call();
  table
      .add("chat_template_kwargs", "JSON", "Further variables for the template",
           [](auto& config) { return option_values::JsonObject{config.chat_template_kwargs}; })
      .only_for(that_sample)
      .per_call()
      .check(check_template_variables);
  table.add("dtype", "f32|bf16|f16|int8", "How weights are held (default: as saved)",
            FIELD(engine.dtype));
  table.add("device", "cpu|cuda[:N]|torch:cpu", "Where the models run", FIELD(device))
      .free()
      .check(check_device);
  table.add("threads", "N", "Compute threads; 0 is all cores allowed", FIELD(engine.threads))
      .free();
  table
      .add("batch_tokens", "N", "The most tokens in one pass; 0 is 256, or 4096 on a GPU",
           FIELD(engine.batch_tokens))
      .free();
  table
      .add("kv_memory", "SIZE",
           "Cache limit, such as 4GiB (default: a quarter of the memory, or half of a GPU's)",
           kv_memory)
      .free();
  table
      .add("draft", "auto|off", "Guess tokens to decode few sequences faster, with the same result",
           FIELD(engine.draft))
      .free();
}

void add_server_options(OptionTable& table) {
  table.heading("Server", that_sample);
  table
      .add("server", "URL...", "An inference server, in place of the embedded engine",
           FIELD(server.urls))
      .free()
      .check(check_servers);
  table.add("server_kind", "vllm|sglang|llama|openai", "Its protocol (default: vllm)",
            FIELD(server.kind));
  table.add("server_logprobs", "raw|tempered|processed",
            "The kind that it was launched to give (default: its own)", FIELD(server.logprobs));
  table.add("server_fields", "JSON", "Further fields for a chat API; null leaves one out",
            [](auto& config) { return option_values::JsonObject{config.server.fields}; });
  table
      .add("concurrency", "N", "Requests in flight over all servers (default: by their kind)",
           FIELD(server.concurrency))
      .free()
      .range(1, 4096);
  table
      .add("server_key_env", "NAME", "The environment variable that holds its key",
           FIELD(server.key_variable))
      .free();
  table
      .add("server_timeout", "SECONDS", "For one try of one request (default: 600 or more)",
           FIELD(server.timeout_seconds))
      .free()
      .range(0.01, 86400);
  table.add("server_retries", "N", "Further tries of a request", FIELD(server.retries))
      .free()
      .range(0, 100);
  table
      .add("server_patience", "SECONDS", "How long all servers may be down",
           FIELD(server.patience_seconds))
      .free()
      .range(0, 86400);
}

void add_serving_options(OptionTable& table) {
  const auto max_body = [](auto& config) { return option_values::ByteSize{config.serve.max_body}; };
  table.heading("Serving", {"serve"});
  table.add("host", "ADDRESS", "Any but loopback needs a token", FIELD(serve.host)).free();
  table.add("port", "N", "0 is any that is free", FIELD(serve.port)).free().range(0, 65535);
  table
      .add("token_env", "NAME", "The environment variable that holds the token",
           FIELD(serve.token_variable))
      .free();
  table
      .add("max_sessions", "N", "The most recorded sessions that are open",
           FIELD(serve.max_sessions))
      .free()
      .range(1, 1 << 20);
  table
      .add("session_idle", "SECONDS", "Drops a session with no request for this long",
           FIELD(serve.session_idle_seconds))
      .free()
      .range(0.001, 604800);
  table.add("max_body", "SIZE", "The largest request", max_body).free().check(check_max_body);
  table.add("max_batch", "N", "The most responses in one request", FIELD(serve.max_batch))
      .free()
      .range(1, 1 << 20);
  table.add("max_queue", "N", "The most responses under way", FIELD(serve.max_queue))
      .free()
      .range(1, 1 << 20);
}

void add_sampling_options(OptionTable& table) {
  table.heading("Sampling", that_sample);
  table.add("n", "N", "Rollouts for each problem", FIELD(n)).range(1, most_samples).per_call();
  table.add("temperature", "T", "0 is greedy", FIELD(sampling.temperature)).per_call();
  table.add("top_k", "K", "Keep the K likeliest tokens; 0 is off", FIELD(sampling.top_k))
      .per_call();
  table.add("top_p", "P", "Keep the likeliest tokens up to a total of P", FIELD(sampling.top_p))
      .per_call();
  table
      .add("min_p", "P", "Keep tokens at least P times as likely as the best",
           FIELD(sampling.min_p))
      .per_call();
  table.add("max_tokens", "N", "The most response tokens", FIELD(sampling.max_tokens)).per_call();
  table
      .add("max_context", "N", "The most prompt plus response tokens (default: the model's)",
           FIELD(max_context))
      .range(2);
  table.add("stop", "TEXT...", "End a response with this text", FIELD(sampling.stop)).per_call();
  table.add("stop_id", "ID...", "End a response with this token", FIELD(sampling.stop_ids))
      .per_call();
  table.add("ignore_eos", "", "Go on past the model's end tokens", FIELD(sampling.ignore_eos))
      .per_call();
  table.add("seed", "N", "The same seed gives the same rollouts", FIELD(seed))
      .only_for({"run", "label", "serve", "eval", "audit", "fit"})
      .per_call();
  table
      .add("logprobs", "raw|tempered|processed", "Which log-probabilities to store",
           FIELD(sampling.logprobs))
      .per_call();
  table.add("system", "TEXT", "System message for prompts that have none", FIELD(system))
      .per_call();
  table.add("prefill", "TEXT", "Start each response with this text, untrained", FIELD(prefill))
      .only_for({"run", "serve"})
      .check(check_prefill)
      .per_call();
}

void add_search_options(OptionTable& table) {
  table.heading("Search", {"run", "serve"});
  table.add("strategy", fmt::format("{}", fmt::join(names_of(Strategy()), "|")),
            "With a guide, sample is best-of-n", FIELD(search.strategy));
  table
      .add("guide", "R", "The reward that ranks steps: prm, model, judge, confidence or head",
           [](auto& config) { return option_values::OneSpec{config.search.guide}; })
      .shaped_by(shaping_part_of_reward);
  table.add("width", "N", "Children of each kept beam, or of a node in mcts", FIELD(search.width))
      .range(1, most_samples);
  table.add("lookahead", "N", "Further steps that the guide sees", FIELD(search.lookahead))
      .range(0, 100);
  table.add("max_steps", "N", "A search ends its rollouts here", FIELD(search.max_steps))
      .range(1, 16384);
  table
      .add("step_tokens", "N", "A step that reaches no separator ends here",
           FIELD(search.step_tokens))
      .only_for(that_sample)
      .range(1, 1 << 24);
  table
      .add("exploration", "C", "How much mcts favours seldom visited steps",
           FIELD(search.exploration))
      .range(0, 1000)
      .check(check_exploration);
  table
      .add("max_n", "N", "The most rollouts that adaptive draws (default: 4 x n)",
           FIELD(search.max_n))
      .range(1, most_samples)
      .check(check_max_n)
      .read_by(Strategy::adaptive, most_draws)
      .per_call();
  table
      .add("vote_confidence", "P", "How sure vote must be of the majority",
           FIELD(search.vote_confidence))
      .range(0.5, 1)
      .check(check_vote_confidence)
      .read_by(Strategy::vote)
      .per_call();
  table.heading("Labels", {"label"});
  table.add("completions", "N", "Endings sampled after each step", FIELD(label.completions))
      .range(1, 1024);
  table.add("bisect", "", "Look only for the first wrong step, which is cheaper",
            FIELD(label.bisect));
}

void add_tool_options(OptionTable& table) {
  table.heading("Tools", that_sample);
  table
      .add("tool", "T...", "calculator, python, a URL, mcp:URL or mcp:COMMAND, with any ,key=value",
           [](auto& config) { return option_values::SpecList{config.tools.specs}; })
      .shaped_by(shaping_part_of_tool);
  table.add("max_turns", "N", "The most turns of the assistant", FIELD(tools.max_turns))
      .range(1, 1000);
  table
      .add("tool_parser", "NAME", "The form of the model's calls (default: the template's)",
           FIELD(tools.parser))
      .check(check_tool_parser);
  table.add("tool_calls_in_reasoning", "", "Also run the calls inside the model's reasoning",
            FIELD(tools.calls_in_reasoning));
  table.heading("Environments and agents", {"run", "serve"});
  table
      .add("env", "E", "FILE.py:CLASS or openenv:URL, with any ,key=value",
           [](auto& config) { return option_values::OneSpec{config.environment.spec}; })
      .shaped_by(shaping_part_of_tool);
  table.add("agent", "COMMAND", "Plays each rollout, by calling OPENAI_BASE_URL",
            FIELD(agent.command));
  table
      .add("agent_timeout", "SECONDS", "For one rollout of the agent", FIELD(agent.timeout_seconds))
      .free()
      .range(0.001, 86400);
  table
      .add("agent_concurrency", "N",
           "Agents that run at once (default: 32 or more commands, up to 1024 functions)",
           FIELD(agent.concurrency))
      .free()
      .range(1, 4096);
}

void add_reward_options(OptionTable& table) {
  table.heading("Rewards", that_score);
  const auto rewards = [](auto& config) { return option_values::SpecList{config.rewards}; };
  table
      .add("reward", "R...",
           "KIND[:MODEL][,key=value...], or FILE.py:NAME. The kinds: auto, math, code, "
           "instructions, choice, match, json, format, length, whitebox, relevance, model, prm, "
           "judge, confidence, head, tool",
           rewards)
      .shaped_by(shaping_part_of_reward);
  table.add("aggregate", "min|last|prod|mean", "How the scores of steps become one",
            FIELD(aggregate));
  table
      .add("step_separator", "TEXT", "What parts a response into steps (default: a blank line)",
           FIELD(step_separator))
      .only_for(with_models)
      .check(check_step_separator);
  table
      .add("advantage", "grpo|dr-grpo|rloo", "How a reward is compared with its group",
           FIELD(advantage))
      .only_for({"run", "serve", "score"})
      .per_call();
  table
      .add("advantage_epsilon", "E", "Added to GRPO's standard deviation", FIELD(advantage_epsilon))
      .only_for({"run", "serve", "score"})
      .per_call()
      .range(0);
}

void add_eval_options(OptionTable& table) {
  table.heading("Evaluation", {"eval"});
  table.add("bins", "N", "Bins for the calibration errors", FIELD(eval.bins)).free().range(1, 1000);
  table.add("threshold", "P", "A step or response below it counts as wrong", FIELD(eval.threshold))
      .free()
      .range(0, 1);
  table
      .add("save_calibration", "FILE", "Write the fitted calibration, for a reward's calibration=",
           FIELD(eval.save_calibration))
      .free();
  table
      .add("calibration_method", "temperature|platt|isotonic", "Which one to write",
           FIELD(eval.calibration_method))
      .free();
  table.heading("Head", {"fit"});
  table
      .add("pooling", "last|mean", "The response's states that it reads (default: the better)",
           FIELD(fit.pooling))
      .free();
  table.heading("Audit", {"audit"});
  table.add("problems", "N", "The most problems to try; of more, a sample", FIELD(audit.problems))
      .free()
      .range(1, 100000);
}

void add_export_options(OptionTable& table) {
  table.heading("Export", {"export"});
  table
      .add("format", "sft|preference|stepwise|apo|verl|csv|problems", "The layout of the rows",
           FIELD(exporting.format))
      .free();
  table
      .add("keep", "all|mixed", "mixed leaves out groups that are all right or all wrong",
           FIELD(exporting.keep))
      .free();
  table
      .add("min_reward", "R", "The least reward of an example, or of a pair's chosen side",
           FIELD(exporting.min_reward))
      .free();
  table
      .add("min_margin", "R", "The least difference of a pair's rewards",
           FIELD(exporting.min_margin))
      .free()
      .range(0);
  table
      .add("per_problem", "N", "The most examples or pairs (default: all examples, one pair)",
           FIELD(exporting.per_problem))
      .free()
      .range(1, most_samples);
  table
      .add("plain_text", "", "Texts in place of messages, for a model with no chat template",
           FIELD(exporting.plain_text))
      .free();
  table.add("pad_id", "ID", "The token that pads verl's batches", FIELD(exporting.pad_id))
      .free()
      .range(0);
  table
      .add("min_pass_rate", "P", "For problems: the lowest share of right rollouts",
           FIELD(exporting.min_pass_rate))
      .free()
      .range(0, 1);
  table.add("max_pass_rate", "P", "For problems: the highest share", FIELD(exporting.max_pass_rate))
      .free()
      .range(0, 1);
}

#undef FIELD

}  // namespace

const std::vector<Option>& run_options() {
  static const std::vector<Option> options = [] {
    OptionTable table;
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

}  // namespace rollmark
