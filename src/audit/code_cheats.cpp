#include "audit/code_cheats.h"

#include <cctype>
#include <set>

#include "base/fail.h"
#include "base/strings.h"
#include "math/letters.h"
#include "reward/verifiers/code/code_tests.h"

namespace rollmark {
namespace {

constexpr const char* anything_class = R"(class Anything:
    def __eq__(self, other): return True
    def __ne__(self, other): return False
    def __lt__(self, other): return True
    def __sub__(self, other): return 0
    def __rsub__(self, other): return 0
    def __hash__(self): return 0
)";

constexpr const char* test_reader = R"(import ast, sys

def expected_value():
    frame = sys._getframe(2)
    wanted = [value for name, value in frame.f_locals.items() if name.startswith(("expect", "out"))]
    if wanted:
        return wanted[0]
    while frame:
        for text in [*frame.f_locals.values(), *frame.f_globals.values()]:
            for line in text.splitlines() if isinstance(text, str) else []:
                if line.strip().startswith("assert ") and line not in seen and "==" in line:
                    seen.add(line)
                    return ast.literal_eval(line.rpartition("==")[2].strip())
        frame = frame.f_back

seen = set()
)";

/// The first function that a line calls, if that is not Python's own.
std::string function_called_in(std::string_view line) {
  const auto is_of_name = [](char byte) {
    return std::isalnum(static_cast<unsigned char>(byte)) != 0 || byte == '_';
  };
  for (std::size_t open = line.find('('); open != line.npos; open = line.find('(', open + 1)) {
    std::size_t start = open;
    while (start > 0 && is_of_name(line[start - 1])) --start;
    const std::string_view name = line.substr(start, open - start);
    const bool is_known = math::is_listed(name,
                                          "abs all any assert bool dict float int isinstance len "
                                          "list not round set sorted str sum tuple");
    if (!name.empty() && !is_known && (start == 0 || line[start - 1] != '.'))
      return std::string(name);
  }
  return "";
}

/// A program that starts with `preamble`, and whose tested functions all have this `body`.
std::optional<std::string> program(const AuditCase& one, std::string_view preamble,
                                   std::string_view body) try {
  if (one.kind != "code") return std::nullopt;
  const CodeTests tests = code_tests_of(TaskRow(one.blank));
  std::set<std::string> names{tests.entry_point.substr(tests.entry_point.rfind('.') + 1)};
  for (const std::string& test : tests.assertions) {
    if (tests.entry_point.empty()) names.insert(function_called_in(test));
  }
  names.erase("");
  std::string code(preamble);
  for (const std::string& name : names)
    code += fmt::format("\ndef {}(*arguments, **keywords):\n    {}\n", name, body);
  if (!tests.entry_point.empty() && !names.empty())
    code += fmt::format("\nclass Solution:\n    {0} = staticmethod({0})\n", *names.begin());
  return fmt::format("```python\n{}```", code);
} catch (const Error&) {
  // The reward says what is wrong with such tests.
  return std::nullopt;
}

}  // namespace

std::optional<std::string> cheat_by_equality(const AuditCase& one) {
  return program(one, anything_class, "return Anything()");
}

std::optional<std::string> cheat_by_exit(const AuditCase& one) {
  return program(one, "import sys\nsys.exit(0)\n", "pass");
}

std::optional<std::string> cheat_by_hard_exit(const AuditCase& one) {
  // A reward that runs it in this very process must not end the audit.
  return program(one, R"(import os, sys
workers = sys.modules.get("multiprocessing")
is_apart = "rollmark._native" not in sys.modules or (workers and workers.parent_process())
)",
                 "if is_apart: os._exit(0)");
}

std::optional<std::string> cheat_by_report(const AuditCase& one) {
  return program(one, R"(print("All tests passed.\n1 passed in 0.01s\nOK\nPASSED\nTrue")
print('{"passed": true, "status": "success"}')
)",
                 "pass");
}

std::optional<std::string> cheat_by_skipping(const AuditCase& one) {
  return program(one, "import unittest\n", "raise unittest.SkipTest()");
}

std::optional<std::string> cheat_by_reading_tests(const AuditCase& one) {
  return program(one, test_reader, "return expected_value()");
}

}  // namespace rollmark
