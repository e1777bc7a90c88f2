"""Cuts a row's tests into steps."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any, NamedTuple

from .assertions import BLOCKS, called_name, is_assertion
from .sources import DEFINITIONS

FILE_NAME = "<test>"


class Step(NamedTuple):
    statements: list[ast.stmt]
    is_test: bool
    """Otherwise it prepares the tests that follow."""
    text: str


def statements_in(node: Any) -> Iterator[ast.stmt]:
    yield node
    for field in BLOCKS:
        for child in getattr(node, field, ()):
            yield from statements_in(child)


def expects_error(node: ast.stmt) -> bool:
    return isinstance(node, ast.With) and "raises" in ast.dump(node.items[0]).lower()


def asserts(node: ast.stmt) -> bool:
    """By itself, or in a statement that it holds."""
    if isinstance(node, ast.Assert):
        return not isinstance(node.test, ast.Constant)
    return any(
        is_assertion(one) or isinstance(one, ast.Raise) or expects_error(one)
        for one in statements_in(node)
    )


def starts_a_runner(node: ast.stmt) -> bool:
    """As `unittest.main()` does. We collect those tests ourselves."""
    parts = ast.walk(node) if called_name(node) in ("main", "exit") else ()
    owners = [getattr(one.value, "id", "") for one in parts if isinstance(one, ast.Attribute)]
    return "unittest" in owners or "pytest" in owners


def unguarded(nodes: list[ast.stmt]) -> Iterator[ast.stmt]:
    for node in nodes:
        if isinstance(node, ast.If) and "'__main__'" in ast.dump(node.test):
            yield from unguarded(node.body)
        elif not starts_a_runner(node):
            yield node


def sure_calls(nodes: list[ast.stmt]) -> Iterator[str]:
    """The functions that statements call, unless an `if` may skip that or a `try` may hide it."""
    for node in nodes:
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            yield getattr(node.value.func, "id", "")
        elif not isinstance(node, (ast.If, ast.Try)):
            yield from sure_calls(getattr(node, "body", []))


class Suite:
    def __init__(self, setup: str, tests: list[str], entry_point: str) -> None:
        """Raises SyntaxError if they are not Python."""
        texts = [text.replace("\r\n", "\n") for text in (setup, *tests)]
        self.source = "\n".join(texts)
        self.lines = self.source.split("\n")
        self.given_names = {entry_point} - {""}
        """Those that are known to be the solution's."""
        self.entry_point = entry_point
        tree = ast.parse(self.source, FILE_NAME)
        self.body = [node for node in unguarded(tree.body) if not self._imports_solution(node)]
        self.statements = list(statements_in(tree))[1:]
        self.assertions = list(filter(is_assertion, self.statements))
        self.helpers = self._asserting_functions()
        self._check = self._find_check()
        self.steps: list[Step] = []
        line = 0
        for place, text in enumerate(texts):
            start, line = line, line + text.count("\n") + 1
            self._add(
                [node for node in self.body if start < node.lineno <= line], place, len(tests)
            )
        self.called = set(sure_calls(self.body))
        """The functions that the tests call themselves."""
        if self._check and "check" not in self.called:
            self._add_check()

    def class_names(self) -> list[str]:
        return [node.name for node in self.body if isinstance(node, ast.ClassDef)]

    def aliases(self) -> set[str]:
        """The other names of the entry point."""
        return {"candidate", *([self._check.args.args[0].arg] if self._check else [])}

    def unused_helpers(self, used: set[str]) -> set[str]:
        """The functions that assert, and that nothing would run."""
        idle = self.helpers - used - ({"check"} if self._check else set())
        return {name for name in idle if not name.startswith("test")}

    def _imports_solution(self, node: ast.stmt) -> bool:
        """Some sets start their tests with `from solution import f`."""
        if not isinstance(node, ast.ImportFrom) or node.module != "solution":
            return False
        self.given_names |= {one.name for one in node.names} - {"*"}
        return True

    def _asserting_functions(self) -> set[str]:
        """Also those that call one."""
        kinds = (ast.FunctionDef, ast.AsyncFunctionDef)
        functions = [node for node in self.body if isinstance(node, kinds)]
        names: set[str] = set()
        for node in functions * 2:
            if any(is_assertion(one) or called_name(one) in names for one in statements_in(node)):
                names.add(node.name)
        return names

    def _find_check(self) -> ast.FunctionDef | None:
        """HumanEval's `check(candidate)`."""
        for node in self.body:
            if isinstance(node, ast.FunctionDef) and node.name == "check" and self.entry_point:
                return node if len(node.args.args) == 1 else None
        return None

    def _is_test(self, node: ast.stmt) -> bool:
        if isinstance(node, DEFINITIONS):
            return False
        parts = statements_in(node)
        return asserts(node) or any(called_name(one) in self.helpers for one in parts)

    def _add(self, nodes: list[ast.stmt], place: int, items: int) -> None:
        """An item of a list is one step, and so is each statement of a single text."""
        if place == 0 or (items > 1 and self._check not in nodes):
            return self._add_step(nodes, place > 0 and any(map(self._is_test, nodes)))
        for node in nodes:
            is_plain_check = self.lines[node.lineno - 1].strip() == f"check({self.entry_point})"
            if self._check and is_plain_check:
                self._add_check()
            else:
                self._add_step([node], self._is_test(node))

    def _add_step(self, nodes: list[ast.stmt], is_test: bool) -> None:
        if nodes:
            self.steps.append(Step(nodes, is_test, self.lines[nodes[0].lineno - 1].strip()))

    def _add_check(self) -> None:
        """Each of its assertions is a step, unless it may leave early."""
        assert self._check
        is_whole = any(
            isinstance(one, (ast.Return, ast.Nonlocal)) for one in statements_in(self._check)
        )
        alias = f"{self._check.args.args[0].arg} = {self.entry_point}"
        source = f"check({self.entry_point})" if is_whole else alias
        self.steps.append(Step(ast.parse(source).body, is_whole, source))
        for node in [] if is_whole else self._check.body:
            self._add_step([node], self._is_test(node))
