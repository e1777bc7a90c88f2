#include "cli/command_line.h"

#include <malloc.h>
#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"
#include "cli/eval_command.h"
#include "cli/export_command.h"
#include "cli/fit_command.h"
#include "cli/interrupt.h"
#include "cli/run_command.h"
#include "cli/score_command.h"
#include "cli/serve_command.h"
#include "io/columns.h"
#include "options/options.h"
#include "rollmark/runner.h"

namespace rollmark::cli {
namespace {

constexpr int bad_input_status = 2;

/// A command's options: those typed, over those of a config file, over the defaults.
class Arguments {
 public:
  explicit Arguments(CLI::App& command) : command_(command) {
    command.allow_extras();
    command.add_option("--config", config_file_, "A TOML file of options, with _ for -")
        ->type_name("FILE");
    for (const Option& option : run_options()) {
      if (option.applies_to(command.get_name())) add(option);
    }
  }

  bool is_chosen() const { return command_.parsed(); }

  RunConfig config(const Completion& complete) const {
    const std::vector<std::string> paths = data_paths();
    RunConfig config = config_file_.empty() ? RunConfig() : read_config(config_file_);
    if (!paths.empty() && command_.get_name() == "serve")
      fail(ErrorCode::usage, "serve takes no DATA, and was given {}. Clients send it.", paths[0]);
    if (!paths.empty()) config.data.paths = paths;
    for (const Option& option : run_options()) {
      if (!typed_.contains(option.key)) continue;
      at_place(option.flag(), [&] { option.set(config, typed_[option.key]); });
    }
    complete(config);
    return config;
  }

 private:
  void add(const Option& option) {
    if (option.arity == Option::Arity::flag) {
      const auto set = [this, &option] { typed_[option.key] = true; };
      command_.add_flag_callback(option.flag(), set, option.help)->group(option.group);
      return;
    }
    const auto take = [this, &option](const std::string& text) {
      Json& value = typed_[option.key];
      if (option.arity == Option::Arity::one && !value.is_null() && value != text) {
        fail(ErrorCode::usage, R"({} takes one value, and was given "{}" and "{}". Remove one.)",
             option.flag(), excerpt(text_of(value)), excerpt(text));
      }
      (option.arity == Option::Arity::many ? value.emplace_back() : value) = text;
    };
    if (option.key == "data") {
      command_.usage(fmt::format("Usage: rollmark {} DATA... [OPTIONS]\n\nDATA: {}",
                                 command_.get_name(), option.help));
      return;
    }
    // One value at a time, because CLI11 reads "[a,b]" as a list wherever it expects several.
    command_.add_option_function<std::string>(option.flag(), take, help(option))
        ->trigger_on_parse()
        ->type_name(option.placeholder)
        ->group(option.group);
  }

  static std::string help(const Option& option) {
    const Json fallback = option.get(RunConfig());
    if (fallback.empty() || text_of(fallback).empty()) return option.help;
    return fmt::format("{} (default: {})", option.help, text_of(fallback));
  }

  /// The words that belong to no option.
  std::vector<std::string> data_paths() const {
    std::vector<std::string> paths;
    bool options_ended = false;
    for (const std::string& word : command_.remaining()) {
      if (word == "--") {
        options_ended = true;
      } else if (options_ended || word == "-" || !word.starts_with('-')) {
        paths.push_back(word);
      } else {
        refuse_option(word);
      }
    }
    return paths;
  }

  [[noreturn]] void refuse_option(const std::string& word) const {
    const std::string key = replaced(word.substr(0, word.find('=')), "--", "");
    const Option& nearest = nearest_option(replaced(key, "-", "_"));
    if (!nearest.applies_to(command_.get_name())) {
      fail(ErrorCode::usage, "{0} has no option {1}. See rollmark {0} --help.", command_.get_name(),
           word);
    }
    fail(ErrorCode::usage, "unknown option {}. Did you mean {}?", word, nearest.flag());
  }

  CLI::App& command_;
  std::string config_file_;
  Json typed_ = Json::object();
};

/// Each thread's own heap reserves 128 MB of addresses. Where `ulimit -v` denies that, glibc asks
/// again at every allocation.
void share_one_heap_if_capped() {
  rlimit addresses{};
  getrlimit(RLIMIT_AS, &addresses);
  if (addresses.rlim_cur != RLIM_INFINITY) mallopt(M_ARENA_MAX, 1);
}

/// Each connection is a file, and the usual soft limit is only 1,024.
void allow_many_connections() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 16384));
  setrlimit(RLIMIT_NOFILE, &files);
}

CLI::App& add_command(CLI::App& app, const char* name, const char* purpose, const char* example) {
  return *app.add_subcommand(name, purpose)
              ->footer(fmt::format("Example: rollmark {} {}", name, example));
}

int dispatch(const std::vector<std::string>& words, const Completion& complete,
             const std::stop_token& stop) {
  CLI::App app("Rolls a language model out on problems, and marks what it wrote.", "rollmark");
  app.set_version_flag("--version", fmt::format("rollmark {}", version()));
  app.require_subcommand(1, 1);
  app.get_formatter()->column_width(36);

  Arguments run(
      add_command(app, "run", "Sample groups of rollouts and score them",
                  "examples/word_problems.jsonl --model HuggingFaceTB/SmolLM2-135M-Instruct "
                  "--n 8 --max-tokens 128 --reward math --out runs/first"));
  Arguments score(add_command(app, "score", "Score responses that exist, and print each row",
                              "runs/first --reward math,strict=true > scored.jsonl"));
  CLI::App& eval_app = add_command(app, "eval", "Measure rewards against labels",
                                   "examples/preferences.jsonl --reward whitebox --reward "
                                   "model:cross-encoder/ms-marco-MiniLM-L6-v2");
  Arguments eval(eval_app);
  const CLI::Option* json = eval_app.add_flag("--json", "Print every figure, as one JSON object");
  Arguments label(
      add_command(app, "label", "Label steps by sampling their completions",
                  "runs/first --model HuggingFaceTB/SmolLM2-135M-Instruct "
                  "--completions 4 --max-tokens 128 --step-separator . --out runs/labels"));
  Arguments fit(
      add_command(app, "fit", "Fit a step head or a reward head on a frozen model",
                  "runs/labels --model HuggingFaceTB/SmolLM2-135M-Instruct --out heads/first"));
  Arguments serve(
      add_command(app, "serve", "Give rewards and rollouts over HTTP", "--reward math"));
  Arguments exporting(add_command(app, "export", "Write a run's rollouts as a training file",
                                  "runs/first --format preference --out pairs.parquet"));
  CLI::App& report = add_command(app, "report", "Write one page for a run, or runs side by side",
                                 "runs/first runs/beam --out both.html");
  CLI::App& merge =
      add_command(app, "merge", "Join the shards of a run", "runs/shard-* --out runs/whole");
  CLI::App& compare =
      add_command(app, "compare", "Say whether run B beats run A", "runs/first runs/greedy");
  std::vector<std::string> folders;
  compare.add_option("DIR", folders, "The folders of the runs A and B");
  const CLI::Option* compare_json = compare.add_flag("--json", "Print one JSON object");
  const CLI::Option* by_id = compare.add_flag("--by-id", "Pair problems by id, not by prompt");
  std::string out;
  report.add_option("DIR", folders, "The folder of each run, finished or not");
  report
      .add_option("--out", out,
                  "A file that ends in .html, or a folder for report.html "
                  "(default: the one run's folder, or else the current one)")
      ->type_name("PATH");
  merge.add_option("DIR", folders, "The folder of each shard, in any order");
  merge.add_option("--out", out, "The folder for the whole run")->type_name("DIR");
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : bad_input_status;
  }
  if (report.parsed()) return report_command(folders, out, stop);
  if (compare.parsed())
    return compare_command(folders, by_id->count() > 0, compare_json->count() > 0, stop);
  if (merge.parsed()) return merge_command(folders, out, stop);
  if (eval.is_chosen()) return eval_command(eval.config(complete), json->count() > 0, stop);
  if (score.is_chosen()) return score_command(score.config(complete), stop);
  if (label.is_chosen()) return label_command(label.config(complete), stop);
  if (fit.is_chosen()) return fit_command(fit.config(complete), stop);
  if (exporting.is_chosen()) return export_command(exporting.config(complete), stop);
  if (serve.is_chosen()) return serve_command(serve.config(complete), stop);
  return run_command(run.config(complete), stop);
}

}  // namespace

int run_command_line(const std::vector<std::string>& words, const Completion& complete,
                     const std::stop_token& stop) {
  // Past a limit on file size, a write should fail like one to a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  share_one_heap_if_capped();
  allow_many_connections();
  try {
    return dispatch(words, complete, stop);
  } catch (const std::exception& error) {
    if (stop.stop_requested()) {
      std::fputs("Interrupted. What was written is kept.\n", stderr);
      return interrupted_status;
    }
    std::fprintf(stderr, "rollmark: %s\n", error.what());
    return bad_input_status;
  }
}

}  // namespace rollmark::cli
