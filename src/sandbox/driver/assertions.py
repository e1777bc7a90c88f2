"""Prepares assertions, so that a call cannot change what its result is then compared with."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

# The functions that prepared assertions call: see `Changes` for the first three.
MARK, REWIND, RESTORE, NOTE = (
    f"_rollmark_{name}" for name in ("mark", "rewind", "restore", "note")
)
LOAD = ast.Load()
LITERALS = (ast.Constant, ast.List, ast.Tuple, ast.Dict, ast.Set, ast.UnaryOp)
BLOCKS = ("body", "orelse", "finalbody", "handlers")


def names_in(node: ast.AST) -> set[str]:
    return {one.id for one in ast.walk(node) if isinstance(one, ast.Name)}


def read_as_values(*nodes: ast.AST) -> set[str]:
    """The names that are not only called."""
    parts = [part for node in nodes for part in ast.walk(node)]
    called = {id(part.func) for part in parts if isinstance(part, ast.Call)}
    return {part.id for part in parts if isinstance(part, ast.Name) and id(part) not in called}


def last_name(node: ast.expr) -> str:
    """`b` of both `b` and `a.b`. Empty for any other expression."""
    return str(getattr(node, "id", "") or getattr(node, "attr", ""))


def called_name(node: ast.stmt) -> str:
    """What a statement that is only a call calls. Empty for any other."""
    if not isinstance(node, ast.Expr) or not isinstance(node.value, ast.Call):
        return ""
    return last_name(node.value.func)


def is_assertion(node: ast.stmt) -> bool:
    return isinstance(node, ast.Assert) or called_name(node).startswith("assert")


def claims_of(assertion: Any) -> list[ast.expr]:
    """What `and` joins."""
    test: Any = assertion.test if isinstance(assertion, ast.Assert) else assertion.value
    return test.values if isinstance(getattr(test, "op", None), ast.And) else [test]


def sides_of(claim: ast.expr) -> list[ast.expr]:
    """Of a comparison, or of a call such as `assertEqual` or `isclose`."""
    if isinstance(claim, ast.Compare):
        return [claim.left, *claim.comparators]
    return claim.args[:2] if isinstance(claim, ast.Call) else []


def is_equality(claim: ast.expr) -> bool:
    method = getattr(getattr(claim, "func", None), "attr", "")
    return "Equal" in method or isinstance(getattr(claim, "ops", [None])[0], ast.Eq)


def asks_for_identity(claim: ast.expr) -> bool:
    method = getattr(getattr(claim, "func", None), "attr", "")
    operator = getattr(claim, "ops", [None])[0]
    return method.startswith("assertIs") or isinstance(operator, (ast.Is, ast.IsNot))


def is_member(claim: ast.expr) -> bool:
    """As in `f(root) is root.left`, where the right side is an expected value like any other."""
    sides = sides_of(claim)
    return asks_for_identity(claim) and len(sides) == 2 and isinstance(sides[1], ast.Attribute)


def compare_by_equality(assertion: ast.stmt) -> None:
    for claim in filter(is_member, claims_of(assertion)):
        if isinstance(claim, ast.Compare):
            claim.ops = [ast.Eq() if isinstance(claim.ops[0], ast.Is) else ast.NotEq()]
        elif isinstance(claim, ast.Call) and last_name(claim.func) == "assertIs":
            claim.func.attr = "assertEqual"  # type: ignore[attr-defined]


def may_change_a_variable(side: ast.expr) -> bool:
    if isinstance(side, ast.Call) and isinstance(side.func, ast.Name) and not side.keywords:
        return not all(isinstance(argument, LITERALS) for argument in side.args)
    return not isinstance(side, (ast.Name, ast.Constant))


def comparisons_in(node: ast.expr, solution: set[str]) -> Iterator[Any]:
    """Also the difference in `abs(a - b) < 0.1`, and `a == b` in `all(a == b for ...)`."""
    inner: list[ast.expr] = []
    if isinstance(node, ast.Compare):
        inner = [node.left]
        yield node
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub):
        yield node
    elif isinstance(node, ast.Call) and getattr(node.func, "id", "") not in solution:
        inner = node.args[:1]
        yield from [node] if len(node.args) > 1 else []
    elif isinstance(node, (ast.GeneratorExp, ast.ListComp)):
        inner = [node.elt]
    elif isinstance(node, (ast.UnaryOp, ast.BoolOp)):
        inner = [node.operand] if isinstance(node, ast.UnaryOp) else node.values
    for part in inner:
        yield from comparisons_in(part, solution)


def set_sides(node: Any, left: ast.expr, right: ast.expr) -> None:
    if isinstance(node, ast.Call):
        node.args[:2] = left, right
    elif isinstance(node, ast.Compare):
        node.left, node.comparators[0] = left, right
    else:
        node.left, node.right = left, right


def call_at(place: Any, name: str, *arguments: Any) -> ast.expr:
    """An argument that is no node becomes a constant."""
    at: Any = {"lineno": place.lineno, "col_offset": place.col_offset}
    nodes = [one if isinstance(one, ast.expr) else ast.Constant(one, **at) for one in arguments]
    return ast.Call(ast.Name(name, LOAD, **at), nodes, [], **at)


def shield(node: Any, solution: set[str]) -> None:
    """In `f(a) == sorted(a)`, has the right side computed from `a` as it was before the call."""
    left, right = (node.left, node.right) if isinstance(node, ast.BinOp) else sides_of(node)[:2]
    if not may_change_a_variable(left) or (asks_for_identity(node) and not is_member(node)):
        return
    used = names_in(right)
    if not used or used & solution or isinstance(right, ast.Starred):
        return
    calls = [part for part in ast.walk(left) if isinstance(part, ast.Call)]
    is_argument = ast.dump(right) in [ast.dump(one) for call in calls for one in call.args]
    if calls and not isinstance(left, ast.Starred):
        marked = ast.copy_location(
            ast.BoolOp(ast.Or(), [call_at(node, MARK, id(node)), left]), node
        )
        rewound = call_at(node, REWIND, id(node))
        restored = call_at(node, RESTORE, rewound, right, is_argument, is_equality(node))
        set_sides(node, marked, restored)


def prepare(assertion: Any, solution: set[str]) -> None:
    """`solution` are the names that stand for the candidate's code."""
    for claim in claims_of(assertion):
        for node in reversed(list(comparisons_in(claim, solution))):
            shield(node, solution)
        if isinstance(claim, ast.Compare) and len(claim.ops) == 1 and is_equality(claim):
            left, right = sides_of(claim)
            set_sides(claim, call_at(claim, NOTE, left, 0), call_at(claim, NOTE, right, 1))
