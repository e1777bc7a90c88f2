#include "reward/verifiers/code/test_runner.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/strings.h"
#include "text/prose.h"

namespace rollmark {
namespace {

/// After so many tests have passed a limit or crashed, the others count as failed.
constexpr int most_breakdowns = 3;
constexpr std::size_t spare_output_bytes = 4 << 20;

/// A number with a point is right within a millionth, as contests have it.
bool is_same_token(std::string_view given, std::string_view wanted) {
  if (given == wanted) return true;
  if (wanted.find('.') == wanted.npos) return false;
  const auto value = parse_number<double>(given);
  const auto exact = parse_number<double>(wanted);
  return value && exact && std::abs(*value - *exact) <= 1e-6 * std::max(1.0, std::abs(*exact));
}

std::string quoted_output(std::string_view text) { return dump_json(excerpt(trimmed(text), 200)); }

/// Empty if the test passed.
std::string fault_of(const CodeResult& result, const ProgramTest& test, const CodeLimits& limits) {
  if (result.ending != Ending::exited) return "the code " + describe(result.ending, limits);
  if (result.status != 0) {
    const std::string_view cause = split(trimmed(result.errors), '\n').back();
    if (!cause.empty()) return excerpt(cause, 300);
    return fmt::format("the code ended with the status {}", result.status);
  }
  const Texts given = split_at_spaces(result.output);
  for (const std::string& output : test.outputs) {
    if (std::ranges::equal(given, split_at_spaces(output), is_same_token)) return "";
  }
  return fmt::format("expected {}, got {}", quoted_output(test.outputs[0]),
                     quoted_output(result.output));
}

class TestRun {
 public:
  TestRun(const PythonSandbox& sandbox, const Submission& submission, const TestOptions& options,
          std::stop_token stop)
      : sandbox_(sandbox), submission_(submission), options_(options), stop_(std::move(stop)) {}

  /// The expected output never leaves this process.
  TestResults programs(const std::vector<ProgramTest>& tests) {
    results_.total = tests.size();
    const Json task = {{"role", "program"}, {"code", submission_.code}};
    while (goes_on()) {
      const ProgramTest& test = tests[done_];
      const CodeLimits limits{.seconds = options_.seconds,
                              .output_bytes = 2 * test.outputs[0].size() + spare_output_bytes};
      const CodeResult result = sandbox_.run(task, test.input, limits, stop_);
      breakdowns_ += result.ending == Ending::exited ? 0 : 1;
      note("input " + quoted_output(test.input), fault_of(result, test, limits));
    }
    return results_;
  }

  TestResults functions(const CodeTests& tests) {
    const CodeLimits limits{.seconds = options_.seconds, .output_bytes = 4 * spare_output_bytes};
    Json candidate = {
        {"role", "candidate"}, {"code", submission_.code}, {"prompt", submission_.prompt}};
    for (const std::string& block : submission_.earlier) candidate["prompt"].push_back(block);
    Json tester = {{"prompt", submission_.prompt},     {"setup", tests.setup},
                   {"tests", tests.assertions},        {"calls", tests.calls},
                   {"entry_point", tests.entry_point}, {"runs_all", options_.runs_all}};
    do {
      tester["first"] = done_;
    } while (!read_reports(sandbox_.run_tests(tester, candidate, limits, stop_), limits) &&
             goes_on());
    // A share of an estimate could be larger than the true one.
    if (!is_counted_) results_.passed = 0;
    return results_;
  }

 private:
  bool goes_on() const {
    return done_ < results_.total && breakdowns_ < most_breakdowns &&
           (options_.runs_all || results_.first_failure.empty());
  }

  void note(const std::string& test, const std::string& fault) {
    ++done_;
    results_.passed += fault.empty() ? 1 : 0;
    if (fault.empty() || !results_.first_failure.empty()) return;
    results_.first_failure =
        fmt::format("test {} of {} failed: {}: {}", done_, results_.total, test, fault);
  }

  void note_total(std::size_t total) {
    results_.total = is_counted_ ? std::max(results_.total, total) : total;
    is_counted_ = true;
  }

  void note_stop(const std::string& cause) {
    // No test may have been left, but the code has not come through.
    results_.passed = std::min(results_.passed, results_.total - 1);
    if (results_.first_failure.empty()) results_.first_failure = "the tests stopped: " + cause;
  }

  void note_void(const std::string& cause) {
    results_.passed = 0;
    done_ = results_.total;
    if (results_.first_failure.empty()) results_.first_failure = cause;
  }

  /// False if a test broke down, so that the later ones need new processes.
  bool read_reports(const CodeResult& result, const CodeLimits& limits) {
    std::optional<std::string> running;
    bool has_passed = false;
    for (const std::string_view line : split(result.output, '\n')) {
      const Json report = Json::parse(line, nullptr, /*allow_exceptions=*/false);
      if (!report.is_object()) break;
      if (report.contains("broken")) refuse(report["broken"]);
      if (report.contains("estimate") && !is_counted_) results_.total = report["estimate"];
      if (report.contains("total")) note_total(report["total"]);
      if (report.contains("starts")) running = report["starts"].get<std::string>();
      if (report.contains("fault")) note(*std::exchange(running, std::nullopt), report["fault"]);
      if (report.contains("stopped")) note_stop(report["stopped"]);
      if (report.contains("void")) note_void(report["void"]);
      if (report.contains("control")) has_passed = report["control"];
      if (report.contains("done")) return true;
      if (report.contains("lost")) return ++breakdowns_ >= most_breakdowns;
    }
    // The tests may run without end against the solution that does nothing.
    if (has_passed) return true;
    const std::string cause =
        result.ending == Ending::exited ? "crashed" : describe(result.ending, limits);
    if (results_.total == 0) refuse("reading them " + cause);
    ++breakdowns_;
    running ? note(*running, "the code " + cause) : note_stop("the code " + cause);
    return !running;
  }

  [[noreturn]] static void refuse(const std::string& cause) {
    fail(ErrorCode::input, "the tests are broken: {}. Mend them, or remove the row.", cause);
  }

  const PythonSandbox& sandbox_;
  const Submission& submission_;
  const TestOptions& options_;
  std::stop_token stop_;
  TestResults results_;
  std::size_t done_ = 0;
  int breakdowns_ = 0;
  bool is_counted_ = false;
};

}  // namespace

TestResults run_tests(const PythonSandbox& sandbox, const Submission& submission,
                      const CodeTests& tests, const TestOptions& options,
                      const std::stop_token& stop) {
  TestRun run(sandbox, submission, options, stop);
  return tests.programs.empty() ? run.functions(tests) : run.programs(tests.programs);
}

}  // namespace rollmark
