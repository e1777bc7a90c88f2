#include "cli/command_line.h"

#include <malloc.h>
#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <deque>

#include "base/fail.h"
#include "base/file.h"
#include "base/strings.h"
#include "cli/arguments.h"
#include "cli/eval_command.h"
#include "cli/export_command.h"
#include "cli/fit_command.h"
#include "cli/interrupt.h"
#include "cli/run_command.h"
#include "cli/score_command.h"
#include "cli/serve_command.h"
#include "cli/shell_completion.h"
#include "rollmark/runner.h"

namespace rollmark::cli {
namespace {

constexpr int bad_input_status = 2;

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

/// Gives its exit status, once the command line is parsed.
using Action = std::function<int()>;

/// The commands, with what each does.
class Commands {
 public:
  Commands(const Completion& complete, std::stop_token stop)
      : complete_(complete), stop_(std::move(stop)) {
    app_.set_version_flag("--version", fmt::format("rollmark {}", version()));
    app_.require_subcommand(1, 1);
    app_.get_formatter()->column_width(36);
    app_.footer("For a command's options: rollmark help COMMAND");
    add_daily_commands();
    add_folder_commands();
    add_further_commands();
  }

  int dispatch(std::vector<std::string> words) {
    if (!words.empty() && words[0] == "help") {
      words.erase(words.begin());
      words.emplace_back("--help");
    }
    if (!words.empty() && !words[0].starts_with('-') && !actions_.contains(words[0]))
      refuse_command(words[0]);
    try {
      app_.parse(std::vector(words.rbegin(), words.rend()));
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : bad_input_status;
    }
    return actions_.at(app_.get_subcommands().front()->get_name())();
  }

 private:
  CLI::App& add(const char* name, const char* purpose, const char* example, Action action) {
    actions_[name] = std::move(action);
    return *app_.add_subcommand(name, purpose)
                ->footer(fmt::format("Example: rollmark {} {}", name, example));
  }

  /// A command whose options come from the table.
  CLI::App& add_configured(
      const char* name, const char* purpose, const char* example,
      const std::function<int(const RunConfig&, const std::stop_token&)>& work) {
    CLI::App& command = add(name, purpose, example, nullptr);
    const Arguments& arguments = arguments_.emplace_back(command);
    actions_[name] = [this, &arguments, work] { return work(arguments.config(complete_), stop_); };
    return command;
  }

  void add_daily_commands() {
    add_configured("run", "Sample groups of rollouts and score them",
                   "examples/word_problems.jsonl --model HuggingFaceTB/SmolLM2-135M-Instruct "
                   "--n 8 --max-tokens 128 --reward math --out runs/first",
                   run_command);
    add_configured("score", "Score responses that exist, into a run folder or as printed rows",
                   "runs/first --reward math --reward whitebox,weight=0.1 --out runs/rescored",
                   score_command);
    add_configured("audit", "Find how a reward can be gamed", "runs/first --reward math",
                   [this](const auto& config, const auto& stop) {
                     return audit_command(config, as_json_, stop);
                   })
        .add_flag("--json", as_json_, "Print every figure and example, as one JSON object");
    add_configured("eval", "Measure rewards against labels",
                   "examples/preferences.jsonl --reward whitebox --reward "
                   "model:cross-encoder/ms-marco-MiniLM-L6-v2",
                   [this](const auto& config, const auto& stop) {
                     return eval_command(config, as_json_, stop);
                   })
        .add_flag("--json", as_json_, "Print every figure, as one JSON object");
    add_configured("export", "Write a run's rollouts, or its problems, as a training file",
                   "runs/first --format preference --out pairs.parquet", export_command);
  }

  void add_folder_commands() {
    CLI::App& compare = add("compare", "Say whether run B beats run A", "runs/first runs/greedy",
                            [this] { return compare_command(folders_, by_id_, as_json_, stop_); });
    compare.add_option("DIR", folders_, "The folders of the runs A and B");
    compare.add_flag("--json", as_json_, "Print one JSON object");
    compare.add_flag("--by-id", by_id_, "Pair problems by id, not by prompt");
    CLI::App& report = add("report", "Write one page for a run, or runs side by side",
                           "runs/first runs/beam --out both.html",
                           [this] { return report_command(folders_, out_, stop_); });
    report.add_option("DIR", folders_, "The folder of each run, finished or not");
    report
        .add_option("--out", out_,
                    "A file that ends in .html, or a folder for report.html "
                    "(default: the one run's folder, or else the current one)")
        ->type_name("PATH");
    CLI::App& merge = add("merge", "Join the shards of a run", "runs/shard-* --out runs/whole",
                          [this] { return merge_command(folders_, out_, stop_); });
    merge.add_option("DIR", folders_, "The folder of each shard, in any order");
    merge.add_option("--out", out_, "The folder for the whole run")->type_name("DIR");
  }

  void add_further_commands() {
    add_configured("label", "Label steps by sampling their completions",
                   "runs/first --model HuggingFaceTB/SmolLM2-135M-Instruct "
                   "--completions 4 --max-tokens 128 --step-separator . --out runs/labels",
                   label_command);
    add_configured("fit", "Fit a step head or a reward head on a frozen model",
                   "runs/labels --model HuggingFaceTB/SmolLM2-135M-Instruct --out heads/first",
                   fit_command);
    add_configured("serve", "Give rewards and rollouts over HTTP", "--reward math", serve_command);
    add("completion", "Print a shell's completion script", "bash > rollmark.bash",
        [this] {
          File::standard_output().append(completion_script(app_, shell_));
          return 0;
        })
        .add_option("SHELL", shell_, "The shell")
        ->type_name("bash|zsh|fish");
  }

  [[noreturn]] void refuse_command(const std::string& word) const {
    const auto distance = [plain = lowered(excerpt(word))](const auto& command) {
      std::string one = plain;
      std::string other = command.first;
      const std::size_t edits = edit_distance(one, other);
      // Letters that were typed in the wrong order count for less.
      std::ranges::sort(one);
      std::ranges::sort(other);
      return std::pair(edits + edit_distance(one, other), edits);
    };
    fail(ErrorCode::usage,
         "unknown command \"{}\". Did you mean \"{}\"? rollmark --help lists all.",
         printable(excerpt(word)), std::ranges::min_element(actions_, {}, distance)->first);
  }

  const Completion& complete_;
  std::stop_token stop_;
  CLI::App app_{"Rolls a language model out on problems, and marks what it wrote.", "rollmark"};
  std::map<std::string, Action> actions_;
  std::deque<Arguments> arguments_;

  std::vector<std::string> folders_;
  std::string out_;
  std::string shell_;
  bool as_json_ = false;
  bool by_id_ = false;
};

}  // namespace

int run_command_line(const std::vector<std::string>& words, const Completion& complete,
                     const std::stop_token& stop) {
  // Past a limit on file size, a write should fail like one to a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  share_one_heap_if_capped();
  allow_many_connections();
  try {
    return Commands(complete, stop).dispatch(words);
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
