// Runs the model's code in a fresh interpreter for each call.
#include <unistd.h>

#include <cmath>
#include <cstring>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/deadline.h"
#include "base/fail.h"
#include "base/machine.h"
#include "base/strings.h"
#include "environment/tools/kinds.h"
#include "environment/tools/schema.h"
#include "sandbox/file_count.h"
#include "sandbox/sandbox.h"

namespace rollmark {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t scratch_bytes = 64 << 20;
constexpr std::uint64_t most_files = 10000;
constexpr double seconds_to_start = 60;

/// Tells a crash of the model's code from an interpreter or a sandbox that did not start.
constexpr std::string_view started = "\x02started\n";

/// Sets the limits, runs the code on standard input, and prints its last value as a notebook does.
constexpr const char* driver = R"(
import ast, linecache, resource, sys
def main(memory, seconds):
    for kind, wanted in {"AS": memory, "CPU": seconds, "NOFILE": 128, "CORE": 0}.items():
        limit = getattr(resource, "RLIMIT_" + kind)
        most = resource.getrlimit(limit)[1]
        resource.setrlimit(limit, (wanted if most < 0 else min(wanted, most),) * 2)
    own, sys.modules["__main__"] = sys.modules["__main__"], type(sys)("__main__")
    source, name, scope = sys.stdin.read(), "<code>", vars(sys.modules["__main__"])
    linecache.cache[name] = (len(source), None, source.splitlines(True), name)
    del sys.argv[1:]
    print("\x02started")
    try:
        tree = compile(source, name, "exec", ast.PyCF_ONLY_AST)
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        exec(compile(tree, name, "exec"), scope)
        if last:
            sys.displayhook(eval(compile(ast.Expression(last.value), name, "eval"), scope))
    except Exception as error:
        import traceback
        traceback.print_exception(type(error), error, error.__traceback__.tb_next)
        sys.exit(1)
main(*map(int, sys.argv[1:]))
)";

constexpr const char* describe_itself =
    "import json, sys; print(json.dumps([sys.executable, sys.prefix, sys.base_prefix]))";

/// Where an interpreter really is. The one on the PATH may be a script that chooses another.
struct Installation {
  fs::path program;
  /// They differ in a virtual environment.
  fs::path prefix;
  fs::path base_prefix;
};

Installation find_installation(const std::string& name, const std::stop_token& stop) {
  const std::string path = find_program(name);
  if (path.empty())
    fail(ErrorCode::usage, "there is no program {}. Name a Python 3 with interpreter=PATH.", name);
  Command command{.words = {path, "-I", "-c", describe_itself}};
  for (char** variable = environ; *variable != nullptr; ++variable)
    command.environment.emplace_back(*variable);
  const std::string output = run_process(command, stop).output;
  const Json paths = Json::parse(split(trimmed(output), '\n').back(), nullptr, false);
  if (!paths.is_array() || paths.size() != 3) {
    fail(ErrorCode::usage, "{} does not work as a Python 3 ({}). Name one with interpreter=PATH.",
         path, excerpt(trimmed(output), 200));
  }
  return {paths[0].get<std::string>(), paths[1].get<std::string>(), paths[2].get<std::string>()};
}

/// Not a whole prefix, which may be a project's or a home folder.
std::vector<std::string> files_of(const Installation& python) {
  return {python.program,
          python.prefix / "pyvenv.cfg",
          python.prefix / "lib",
          python.prefix / "lib64",
          python.base_prefix / "lib",
          python.base_prefix / "lib64",
          python.base_prefix / "share/zoneinfo"};
}

/// A working folder for code that runs with no sandbox.
class Scratch {
 public:
  Scratch() : path_(fs::temp_directory_path() / "rollmark-python-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr)
      fail(ErrorCode::system, "cannot create {}: {}", path_, std::strerror(errno));
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

class PythonTool final : public Tool {
 public:
  PythonTool(Installation python, std::optional<Sandbox> sandbox, ToolLimits limits,
             std::uint64_t memory)
      : python_(std::move(python)),
        sandbox_(std::move(sandbox)),
        limits_(limits),
        memory_(memory) {}

  std::string schema() const override {
    return text_function("python",
                         "Runs Python code and returns what it prints. Each call starts afresh.",
                         "code", "The Python code to run.");
  }

  ToolLimits limits() const override { return limits_; }
  bool is_stateless() const override { return true; }

  std::unique_ptr<ToolInstance> create(const ToolContext& /*context*/,
                                       std::stop_token /*stop*/) override {
    return std::make_unique<Instance>(*this);
  }

  ToolResult run(const std::string& code, const std::stop_token& stop) const {
    const Outcome outcome = outcome_of(code, stop);
    const std::size_t at = outcome.output.find(started);
    if (at == std::string::npos) {
      fail(ErrorCode::system, "Python did not start (status {}: {})", outcome.status,
           excerpt(trimmed(without_sandbox_report(outcome.output)), 300));
    }
    std::string text = outcome.output.substr(at + started.size());
    if (outcome.has_overflowed) {
      text += "\nError: the code wrote too much output, and was stopped.";
    } else if (outcome.was_halted) {
      text += fmt::format("\nError: the code made over {} files, and was stopped.", most_files);
    } else if (outcome.status > 1 || (outcome.status == 1 && text.empty())) {
      text += fmt::format("\nError: the code ended with the status {}.", outcome.status);
    }
    const bool is_ok = outcome.status == 0 && !outcome.has_overflowed && !outcome.was_halted;
    text.erase(text.find_last_not_of('\n') + 1);
    return {.text = std::string(is_ok ? text : trimmed(text, "\n")),
            .status = is_ok ? CallStatus::ok : CallStatus::error};
  }

 private:
  class Instance final : public ToolInstance {
   public:
    explicit Instance(const PythonTool& tool) : tool_(tool) {}

    ToolResult call(const std::string& arguments, std::stop_token stop) override {
      return tool_.run(parse_json(arguments)["code"], stop);
    }

   private:
    const PythonTool& tool_;
  };

  Outcome outcome_of(const std::string& code, const std::stop_token& stop) const {
    // A limit on processor time ends a loop even if rollmark itself is killed.
    const auto seconds = std::llround(limits_.seconds) + 2;
    Command command{.words = {python_.program, "-sBu", "-Xutf8", "-c", driver,
                              std::to_string(memory_), std::to_string(seconds)},
                    .environment = {"PYTHONHASHSEED=0", "OMP_NUM_THREADS=1", "MPLBACKEND=agg",
                                    "OPENBLAS_NUM_THREADS=1", "MKL_NUM_THREADS=1"},
                    .input = code};
    if (sandbox_) {
      // In a virtual environment the program is bound away from the libraries beside it.
      command.environment.push_back("LD_LIBRARY_PATH=" + (python_.base_prefix / "lib").string());
      command.environment.emplace_back("HOME=/tmp");
      return run_process(sandbox_->around(std::move(command), started), stop);
    }
    const Scratch scratch;
    command.folder = scratch.path();
    command.environment.push_back("HOME=" + scratch.path());
    return run_process(command, stop);
  }

  Installation python_;
  std::optional<Sandbox> sandbox_;
  ToolLimits limits_;
  std::uint64_t memory_;
};

[[noreturn]] void refuse_without_sandbox(std::string_view cause) {
  fail(ErrorCode::system,
       "there is no working sandbox: {}. Install bubblewrap 0.7 or newer and allow user "
       "namespaces. Or write --tool python,sandbox=false, which lets the model's code do all that "
       "you can.",
       cause);
}

void try_out(const PythonTool& tool, bool has_sandbox, const std::stop_token& stop) {
  const Deadline deadline(seconds_to_start, stop);
  ToolResult result;
  try {
    result = tool.run("import json; 6 * 7", deadline.token());
  } catch (const Error& error) {
    throw_if_stopped(stop);
    const char* cause = is_cancellation(error) ? "Python did not start in time" : error.what();
    if (has_sandbox) refuse_without_sandbox(cause);
    fail(ErrorCode::system, "{}. Name another with interpreter=PATH.", cause);
  }
  if (result.text != "42") {
    fail(ErrorCode::usage, "Python cannot run a simple program ({}). Raise memory=.",
         excerpt(split(result.text, '\n').back(), 200));
  }
}

}  // namespace

std::shared_ptr<Tool> make_python_tool(Spec& spec, const std::stop_token& stop) {
  // With many more calls than cores, honest code would run out of time.
  const ToolLimits limits =
      take_limits(spec, {.seconds = 10, .concurrency = std::max(2 * cores_allowed(), 8)});
  const std::uint64_t memory = spec.take_size("memory", 1 << 30);
  const std::string interpreter = spec.take("interpreter").value_or("python3");
  const bool has_sandbox = spec.take_switch("sandbox", true);
  const std::optional<std::string> named_bwrap = spec.take("bwrap");
  spec.refuse_unknown();

  const std::string bwrap = named_bwrap ? find_program(*named_bwrap) : find_bwrap();
  if (has_sandbox && bwrap.empty())
    refuse_without_sandbox(
        fmt::format("the program {} was not found", named_bwrap.value_or("bwrap")));
  const Installation python = find_installation(interpreter, stop);
  std::optional<Sandbox> sandbox;
  if (has_sandbox) {
    sandbox = {.bwrap = bwrap,
               .visible = files_of(python),
               .scratch_bytes = scratch_bytes,
               .most_files = most_files};
  }
  auto tool = std::make_shared<PythonTool>(python, sandbox, limits, memory);
  try_out(*tool, has_sandbox, stop);
  return tool;
}

}  // namespace rollmark
