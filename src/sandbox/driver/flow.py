"""Tells a test that computes what to expect from an argument from one that asks for its change."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .assertions import (
    asks_for_identity,
    is_equality,
    is_member,
    last_name,
    names_in,
    read_as_values,
    sides_of,
)

FILLING_METHODS = ("append", "add", "extend", "insert", "update")


def root_of(node: ast.expr) -> str:
    """`a` of `a.b(c)[d]`."""
    while isinstance(node, (ast.Attribute, ast.Subscript, ast.Call)):
        node = node.func if isinstance(node, ast.Call) else node.value
    return str(getattr(node, "id", ""))


def bindings_in(parts: list[Any]) -> Iterator[tuple[set[str], ast.expr]]:
    """Names, and what they get their values from. A function gets it from what it returns."""
    for node in parts:
        if isinstance(node, ast.Assign):
            yield from ((assigned_in(target), node.value) for target in node.targets)
        elif isinstance(node, (ast.AnnAssign, ast.AugAssign, ast.NamedExpr)) and node.value:
            yield assigned_in(node.target), node.value
        elif isinstance(node, (ast.For, ast.comprehension)):
            yield assigned_in(node.target), node.iter
        elif isinstance(node, ast.FunctionDef):
            returns = (one.value for one in ast.walk(node) if isinstance(one, ast.Return))
            yield from (({node.name}, value) for value in returns if value)
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in FILLING_METHODS:
            yield from (({root_of(node)}, given) for given in node.args)


def assigned_in(target: ast.expr) -> set[str]:
    return {root_of(target)} if isinstance(target, ast.Subscript) else names_in(target)


class OwnAttributes(ast.NodeTransformer):
    """Makes `self.items` a variable like any other."""

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        if getattr(node.value, "id", "") in ("self", "cls") and not node.attr.startswith("assert"):
            return ast.Name(f"self.{node.attr}", node.ctx)
        return self.generic_visit(node)


def read_in(node: ast.AST, is_left_out: Callable[[ast.AST], bool]) -> set[str]:
    if is_left_out(node):
        return set()
    if isinstance(node, ast.Name):
        return {node.id}
    return set().union(*(read_in(child, is_left_out) for child in ast.iter_child_nodes(node)))


def spread(names: set[str], flows: list[tuple[set[str], set[str]]]) -> set[str]:
    """With all that is computed from them. A flow is some names, and those that they come from."""
    while added := {name for bound, used in flows if used & names for name in bound} - names:
        names = names | added
    return names


def is_extent(node: Any) -> bool:
    """As in `a[:k]` and `range(k)`, by which tests read what a call has left in its argument."""
    if isinstance(node, ast.Slice):
        return not (node.lower and node.upper and names_in(node.lower))
    return last_name(getattr(node, "func", node)) in ("range", "id")


def owner_in(value: ast.expr) -> str:
    """Empty for a plain call, whose result is data and runs none of the solution's code."""
    root = root_of(value)
    return root if root[:1].isupper() or not isinstance(value, ast.Call) else ""


def says_differs(node: Any) -> bool:
    is_identity = asks_for_identity(node) and not is_member(node)
    return is_identity or isinstance(getattr(node, "ops", [None])[0], ast.NotIn)


def called_variables(parts: list[Any]) -> set[str]:
    """Parameters and variables of loops that hold functions."""
    names = {one.arg for one in parts if isinstance(one, ast.arg)}
    names.update(*(names_in(one.target) for one in parts if isinstance(one, ast.For)))
    return names & {getattr(one.func, "id", "") for one in parts if isinstance(one, ast.Call)}


def arguments_of(calls: Iterable[Any]) -> set[str]:
    return set().union(*(names_in(one) for call in calls for one in call.args + call.keywords))


class Flow:
    """Which variables may hold results of the solution at a line, and which its arguments."""

    def __init__(self, source: str, solution: set[str], line: int) -> None:
        self._line = line
        tree = OwnAttributes().visit(ast.parse(source))
        self._parts: list[Any] = list(ast.walk(tree))
        self._bindings = bindings = list(bindings_in(self._parts))
        if solution & read_as_values(tree):
            solution = solution | called_variables(self._parts)
        self._callers = spread(solution, [(names, {owner_in(value)}) for names, value in bindings])
        calls = list(filter(self._is_call, self._parts))
        given = arguments_of(calls)
        handed = arguments_of(call for call in calls if call.lineno <= line)
        variables = {one.arg for one in self._parts if isinstance(one, ast.arg)}
        variables.update(*(names for names, _ in bindings))
        flows = [(names, read_in(value, is_extent)) for names, value in bindings]
        # A result that is handed back, such as a heap, is an argument from then on.
        self._results = spread(self._callers, [(names - handed, used) for names, used in flows])
        flows = [(names, read_in(value, self._is_call) & variables) for names, value in bindings]
        sources = spread(given & variables, [(used, names) for names, used in flows])
        self._arguments = spread(sources, flows)
        extents = (
            names_in(one) for one in self._parts if is_extent(one) and isinstance(one, ast.Slice)
        )
        self._has_partition = any(names & self._results for names in extents)

    def holds_result_to_argument(self) -> bool:
        """As `r == sorted(a)` and `a[r] == 2` do, but neither `a == [1]` nor `a[:r] == [1]`."""
        claims = [claim for node in self._parts for claim in claims_at(node, self._line)]
        names = {claim.id for claim in claims if isinstance(claim, ast.Name)}
        claims += [value for bound, value in self._bindings if bound & names]
        if self._pinned_before(self._line) & set().union(*map(names_in, claims)):
            return False
        return any(self._opposes(part) for claim in claims for part in ast.walk(claim))

    def _pinned_before(self, line: int) -> set[str]:
        """The results that the line before has held to a value of its own, so they are right."""
        claims = [one for one in self._parts if getattr(one, "lineno", 0) in (line - 1, line)]
        pairs = [pair for pair in map(sides_of, filter(is_equality, claims)) if len(pair) == 2]
        return {
            getattr(one, "id", "") for one, other in pairs if not names_in(other)
        } & self._results

    def _opposes(self, node: Any) -> bool:
        if isinstance(node, ast.Subscript):
            return not self._has_partition and self._are_opposed(node.slice, node.value)
        if self._is_call(node) or says_differs(node):
            return False
        sides = [node.left, node.right] if isinstance(node, ast.BinOp) else sides_of(node)
        sides = node.args if isinstance(node, ast.Call) else sides
        return any(itertools.starmap(self._are_opposed, itertools.permutations(sides, 2)))

    def _are_opposed(self, one: ast.AST, other: ast.AST) -> bool:
        results = read_in(one, is_extent) & self._results
        names = read_in(other, lambda part: self._is_call(part) or is_extent(part))
        is_mixed = self._has_partition and names & self._results
        return bool(results and names & self._arguments - results) and not is_mixed

    def _is_call(self, node: Any) -> bool:
        return isinstance(node, ast.Call) and root_of(node) in self._callers


def claims_at(node: Any, line: int) -> list[ast.expr]:
    """What a statement claims, if that line is its own or one that it guards."""
    if not isinstance(node, ast.stmt) or not node.lineno <= line <= (node.end_lineno or 0):
        return []
    if isinstance(node, (ast.Assert, ast.If)):
        return [node.test]
    return [node.value] if isinstance(node, (ast.Expr, ast.Return)) and node.value else []
