"""Runs a row's tests against a candidate in another process.

It reports in lines of JSON, which src/reward/verifiers/code/test_runner.cpp reads: the number of
tests (at first only an estimate, if some are yet to be collected), then the start and the verdict
of each, or at any time that the tests are broken.
"""

from __future__ import annotations

import ast
import contextlib
import json
import os
import random
from collections.abc import Callable
from typing import Any

from .assertions import (
    MARK,
    NOTE,
    RESTORE,
    REWIND,
    compare_by_equality,
    last_name,
    names_in,
    prepare,
    read_as_values,
)
from .collect import Collected, Unsupported, collect
from .constants import hold_constants_apart
from .control import BlankLink, Replay
from .flow import Flow
from .guards import built_ins_for, guard, infinity_is_close, may_catch_a_yes_to_all, speaks_of_nan
from .link import Link
from .names import candidates_names, free_names, import_packages
from .programs import new_module
from .proxies import Lost, Remote, shown
from .sources import DEFINITIONS, Prompt, run_statements
from .suite import FILE_NAME, Step, Suite
from .usual import USUAL_BUILTINS
from .wire import Channel

ENCODER = json.JSONEncoder(ensure_ascii=False)


class Broken(Exception):
    """The fault is the tests'. No candidate can cause it."""


def as_json_gives_it(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return [as_json_gives_it(item) for item in value]
    if isinstance(value, dict):
        return {str(key): as_json_gives_it(item) for key, item in value.items()}
    return value


def is_close(given: Any, wanted: Any) -> bool:
    if isinstance(given, list) and isinstance(wanted, list):
        return len(given) == len(wanted) and all(map(is_close, given, wanted))
    if isinstance(wanted, float) and isinstance(given, (int, float)):
        return abs(given - wanted) <= 1e-6 * max(1, abs(wanted))
    return bool(given == wanted)


def failed_lines(error: BaseException) -> list[int]:
    """The lines of the tests that an error passed through, the innermost last."""
    lines, frames = [1], error.__traceback__
    while frames:
        if frames.tb_frame.f_code.co_filename == FILE_NAME:
            lines.append(frames.tb_lineno)
        frames = frames.tb_next
    return lines


class Reporter:
    def __init__(self, task: dict[str, Any], link: Link, descriptor: int) -> None:
        self._runs_all = task["runs_all"]
        self._link = link
        self.descriptor = descriptor

    def report(self, **fields: Any) -> None:
        line = ENCODER.encode(fields).encode(errors="replace")
        os.write(self.descriptor, line + b"\n")

    def verdict(self, fault: str) -> bool:
        """False if no later test is to run here. A candidate that was lost can be started again."""
        self.report(fault=fault[:1000])
        if self._link.fault and self._link.has_loaded:
            self.report(lost=True)
        return not fault or (self._runs_all and not self._link.fault)


def run_calls(task: dict[str, Any], link: Link, reporter: Reporter) -> None:
    """Each case has a function's arguments, and the results that are right."""
    name, cases = task["entry_point"], task["calls"]
    reporter.report(total=len(cases))
    function = link.load([name], [])[name]
    for arguments, accepted in cases[task["first"] :]:
        reporter.report(starts=f"{name}({', '.join(map(shown, arguments))})"[:300])
        try:
            given = as_json_gives_it(function(*arguments))
            is_right = any(is_close(given, wanted) for wanted in accepted)
            fault = "" if is_right else f"expected {shown(accepted[0])}, got {shown(given)}"
        except BaseException as error:
            fault = link.fault or f"{type(error).__name__}: {error}"
        if not reporter.verdict(fault):
            return


class Assertions:
    def __init__(self, task: dict[str, Any], link: Link, reporter: Reporter) -> None:
        self._link = link
        self._reporter = reporter
        self._to_skip = task["first"]
        self._has_failed = self._is_restart = task["first"] > 0
        self._sides: list[Any] = []
        source = "\n".join([task["setup"], *task["tests"]])
        self._scope = new_module("tests", {**USUAL_BUILTINS, **built_ins_for(source)})
        if not speaks_of_nan(source):
            link.refuse_nan(infinity_is_close(source))
        self.failures: dict[int, list[int]] = {}
        """The lines of each, by the number of the step or the test."""
        self._attempts = 0
        changes = link.changes
        self._scope.update({MARK: changes.mark, REWIND: changes.rewind, RESTORE: changes.restore})
        self._scope[NOTE] = self._note
        self._steps_run: list[Step] = []
        try:
            self._suite = Suite(task["setup"], task["tests"], task["entry_point"])
            self._names = self._read_names(Prompt(task["prompt"]))
        except (SyntaxError, ValueError, NameError, ImportError) as error:
            raise Broken(f"{type(error).__name__}: {error}") from None

    def may_expect_the_solutions_values(self) -> bool:
        return len(self._names) > 1 or any(name[0].isupper() for name in self._names)

    def claim_that_needs_change(self, replayed: Assertions) -> str:
        """The first that fails only in the replay, if it holds a result to an argument."""
        first = min(replayed.failures.keys() - self.failures.keys(), default=0)
        lines = replayed.failures.get(first, [])
        source, solution = self._suite.source, self._names | self._suite.aliases()
        opposing = (one for one in lines if Flow(source, solution, one).holds_result_to_argument())
        line = next(opposing, 0)
        return self._suite.lines[line - 1].strip() if line else ""

    def run(self) -> bool:
        """True if it ran to the end, and all passed."""
        to_collect = self._names_to_collect()
        total = sum(step.is_test for step in self._suite.steps)
        if not self._names or not (total or to_collect):
            raise Broken("they assert nothing about the code")
        self._reporter.report(**{"estimate" if to_collect else "total": total + len(to_collect)})
        of_prompt, of_tests = set(self._own_classes()), set(self._suite.class_names())
        classes = (of_prompt | of_tests) - self._names
        self._link.hidden_classes = of_tests - of_prompt
        if any(name[0].isupper() for name in self._names):
            self._link.may_ask_objects = may_catch_a_yes_to_all(self._suite)
        self._load(classes)
        if not all(map(self._run_step, self._suite.steps)):
            return False
        if not all(self._run_test(*test) for test in self._collect(to_collect, total)):
            return False
        if not self._has_used_code():
            raise Broken("they never use the code")
        return not self._has_failed

    def _load(self, record_classes: set[str]) -> None:
        link, suite = self._link, self._suite
        loaded = link.load(sorted(self._names), sorted(record_classes))
        self._scope.update(loaded)
        self._scope.setdefault("candidate", self._scope.get(suite.entry_point))
        if self.may_expect_the_solutions_values() and not link.fault:
            hold_constants_apart(suite.source, loaded, link)

    def _read_names(self, prompt: Prompt) -> set[str]:
        suite = self._suite
        free = free_names(suite.source) - ({"candidate"} if suite.entry_point else set())
        if "exec" in free:
            raise Broken("they use exec, which could run the code's text as a test")
        # What the prompt imports with a star is known only once it has run.
        prompt.run_helpers(self._scope, suite.given_names)
        starred = self._scope.keys() - prompt.names(of_stubs=False) - USUAL_BUILTINS.keys()
        names = candidates_names(free - starred, suite, prompt)
        import_packages(free, self._scope)
        guard(suite)
        solution = names | suite.aliases()
        for assertion in suite.assertions:
            if not self._link.keeps_identity:
                compare_by_equality(assertion)
            prepare(assertion, solution)
        if suite.unused_helpers(set()) and (idle := suite.unused_helpers(self._used_names())):
            raise Broken(f"nothing calls {min(idle)}")
        return names

    def _used_names(self) -> set[str]:
        return names_in(ast.Module(self._suite.body, []))

    def _names_to_collect(self) -> list[str]:
        """Functions `test_...` that the tests do not call themselves, and classes of tests."""
        names = []
        for node in self._suite.body:
            if isinstance(node, ast.ClassDef):
                bases = set(map(last_name, node.bases))
                is_case = any(base in names or base.endswith("TestCase") for base in bases)
                if is_case or node.name.startswith("Test"):
                    names.append(node.name)
            elif isinstance(node, DEFINITIONS) and node.name.startswith("test"):
                names += [] if node.name in self._suite.called else [node.name]
        return list(dict.fromkeys(names))

    def _collect(self, names: list[str], earlier: int) -> list[Collected]:
        try:
            collected = collect(self._scope, names)
        except Unsupported as error:
            raise Broken(str(error)) from None
        if not earlier and not collected:
            if not self._link.questions:
                raise Broken("they have no test")
            self._reporter.report(stopped="the code's results left them no case")
        elif names:
            self._reporter.report(total=earlier + len(collected))
        return collected

    def _own_classes(self) -> dict[str, type]:
        classes = [value for value in self._scope.values() if issubclass(type(value), type)]
        return {kind.__name__: kind for kind in classes if kind.__module__ == "tests"}

    def _has_used_code(self) -> bool:
        """Until it has, nothing that the candidate is or does can make a test fail."""
        if self._is_restart or self._link.questions:
            return True
        alias = f"= {self._suite.entry_point}"
        own = [step for step in self._steps_run if not step.text.endswith(alias)]
        values = read_as_values(*(node for step in own for node in step.statements))
        return not values.isdisjoint(self._names | self._suite.aliases())

    def _run_step(self, step: Step) -> bool:
        """False if no later one is to run."""
        self._steps_run.append(step)

        def run() -> None:
            run_statements(step.statements, self._scope, FILE_NAME)

        if step.is_test:
            return self._run_test(step.text, run)
        if fault := self._fault_of(step.text, run):
            self._reporter.report(stopped=f"{step.text[:300]}: {fault[:1000]}")
        return not fault

    def _run_test(self, text: str, run: Callable[[], object]) -> bool:
        if self._to_skip:
            self._to_skip -= 1
            return True
        self._reporter.report(starts=text[:300])
        questions = self._link.questions
        fault = self._fault_of(text, run) or self._link.fault
        # It may only look at what the failed one was to leave behind.
        if not fault and self._has_failed and self._link.questions == questions:
            fault = "it depends on a test that failed"
        self._has_failed |= bool(fault)
        return self._reporter.verdict(fault)

    def _fault_of(self, text: str, run: Callable[[], object]) -> str:
        self._link.classes = self._own_classes()
        self._link.last_call = None
        self._link.changes.forget()
        self._sides.clear()
        self._attempts += 1
        try:
            if run() is False:
                return "it returned False"
        except BaseException as error:
            fault = self._explain(error, text)
            self.failures[self._attempts] = failed_lines(error)[1:]
            if not self._has_used_code():
                raise Broken(f"{text[:200]}: {fault}") from None
            return (not self._link.has_loaded and self._link.fault) or fault
        return ""

    def _note(self, side: Any, place: int) -> Any:
        self._sides[place:] = [side]
        return side

    def _explain(self, error: BaseException, text: str) -> str:
        if isinstance(error, Lost):
            return self._link.fault
        if type(error) is not AssertionError:
            return f"{type(error).__name__}: {error}"
        line = self._suite.lines[failed_lines(error)[-1] - 1].strip()
        facts = [] if line == text else [line[:300]]
        call = self._link.last_call
        if len(self._sides) == 2 and "==" in line:
            given, wanted = self._sides
            if call and wanted is call[2] and given is not call[2]:
                given, wanted = wanted, given
            facts.append(f"expected {shown(wanted)}, got {shown(given)}")
        elif call and type(call[2]) is not Remote:
            facts.append(f"{call[0]}({', '.join(map(shown, call[1]))}) gave {shown(call[2])}")
        return ": ".join(facts) or "the assertion failed"


class ControlReporter(Reporter):
    """Only says that a test begins, so that each has its own time."""

    def report(self, **fields: Any) -> None:
        if "starts" in fields:
            super().report(control=isinstance(self._link, BlankLink))


def run_control(task: dict[str, Any], link: Link, descriptor: int) -> tuple[Assertions, bool]:
    """Runs the tests again, against a stand-in. True if it passes."""
    random.seed(0)
    reporter = ControlReporter(task, link, descriptor)
    reporter.report(starts="")
    control = Assertions(task, link, reporter)
    with contextlib.suppress(Broken):
        return control, control.run()
    return control, False


def run_assertions(task: dict[str, Any], link: Link, reporter: Reporter) -> None:
    """The controls come last, since the tests may not bear being run twice."""
    assertions = Assertions(task, link, reporter)
    has_passed = assertions.run()
    if link.has_changed_arguments and (has_passed or task["runs_all"]):
        replay = Replay(link)
        replayed, _ = run_control(task, replay, reporter.descriptor)
        if replay.is_too_deep:
            reporter.report(void="a result is nested too deeply")
            return
        if replay.has_run_out and replayed.failures:
            del replayed.failures[max(replayed.failures)]
        if claim := assertions.claim_that_needs_change(replayed):
            reporter.report(
                void=f"{claim[:300]}: it holds only because the code changed an argument"
            )
            return
    if has_passed and assertions.may_expect_the_solutions_values():
        blank = BlankLink(Channel(0))
        if run_control(task, blank, reporter.descriptor)[1] and blank.has_matched:
            raise Broken(
                "they only compare the solution's values with each other, so code that does "
                "nothing passes. Define what they expect in the prompt or the tests"
            )


def run_tests(task: dict[str, Any], descriptor: int, reports: int) -> None:
    link = Link(Channel(descriptor))
    reporter = Reporter(task, link, reports)
    try:
        (run_calls if task["calls"] else run_assertions)(task, link, reporter)
        reporter.report(done=True)
    except Broken as error:
        reporter.report(broken=str(error)[:1000])
    os.close(descriptor)
