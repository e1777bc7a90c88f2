"""Tells tests that ask for a change of an argument from those that only compute with it."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from typing import Any

from .assertions import asks_for_identity, claims_of, is_assertion, names_in, sides_of


def root_of(node: ast.expr) -> str:
    """`a` of `a.b(c)[d]`."""
    while isinstance(node, (ast.Attribute, ast.Subscript, ast.Call)):
        node = node.func if isinstance(node, ast.Call) else node.value
    return str(getattr(node, "id", ""))


def bindings_in(parts: list[Any]) -> Iterator[tuple[set[str], ast.expr]]:
    """Names, and what they get their values from. A function gets it from what it returns."""
    functions = {one.name: one for one in parts if isinstance(one, ast.FunctionDef)}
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
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") in functions:
            parameters = functions[root_of(node)].args.args
            yield from (({one.arg}, given) for one, given in zip(parameters, node.args))
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("append", "add"):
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


def is_slice(node: ast.AST) -> bool:
    return isinstance(node, ast.Slice)


def inspects_arguments(source: str, solution: set[str]) -> bool:
    """Whether a claim is about an argument alone, as `a == [1, 2]` and `a[:f(a)] == [1]` are.

    `result == sorted(a)` and `a[result] == 2` are about the result.
    """
    parts: list[Any] = list(ast.walk(OwnAttributes().visit(ast.parse(source))))
    bindings = list(bindings_in(parts))
    callers = spread(solution, [(names, {root_of(value)}) for names, value in bindings])
    results = spread(callers, [(names, read_in(value, is_slice)) for names, value in bindings])
    calls = [one for one in parts if isinstance(one, ast.Call) and root_of(one) in callers]
    given = set().union(*(names_in(one) for call in calls for one in (*call.args, *call.keywords)))
    variables = {one.arg for one in parts if isinstance(one, ast.arg)}
    variables.update(*(names for names, _ in bindings))
    flows = [(names, names_in(value)) for names, value in bindings]
    aliases = [({root_of(value)} & variables, names) for names, value in bindings]
    arguments = spread(spread((given & variables) - results, aliases), flows) - results

    def inspects(claim: ast.expr) -> bool:
        if asks_for_identity(claim):
            return any(root_of(side) in arguments for side in sides_of(claim))
        names = read_in(claim, is_slice)
        return bool(names & arguments) and not names & results

    claims = [claim for one in parts if is_assertion(one) for claim in claims_of(one)]
    for branch in (one for one in parts if isinstance(one, ast.If)):
        claims += [branch.test] if isinstance(branch.body[-1], ast.Raise) else []
    return any(map(inspects, claims))
