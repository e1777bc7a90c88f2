"""Keeps a solution from giving one value to all of its constants, such as an enum's members."""

from __future__ import annotations

import ast
import itertools
from typing import Any

from .assertions import is_equality, names_in, sides_of
from .link import Link
from .proxies import Lost, Remote


def loose_constants(source: str, solution: set[str]) -> set[tuple[str, str]]:
    """Owners and names of those that may be expected values, and that no test holds to its own."""
    parts: list[Any] = list(ast.walk(ast.parse(source)))
    calls = [
        one for one in parts if isinstance(one, ast.Call) and not names_in(one.func) & solution
    ]
    listed = [argument for call in calls for argument in call.args]
    listed += [one.value for one in parts if isinstance(one, ast.Assign)]
    for node in parts:
        listed += node.values if isinstance(node, ast.Dict) else getattr(node, "elts", ())
    pinned: set[Any] = set()
    for sides in map(sides_of, filter(is_equality, parts)):
        if any(isinstance(side, ast.Constant) for side in sides):
            pinned.update(constant_in(side, solution) for side in sides)
    used = {constant_in(one, solution) for one in listed} - pinned
    owners = [constant[0] for constant in used if constant]
    return {constant for constant in used if constant and owners.count(constant[0]) > 1}


def constant_in(node: Any, solution: set[str]) -> tuple[str, str] | None:
    if isinstance(node, ast.Name) and node.id in solution and node.id.isupper():
        return "", node.id
    is_member = isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in solution
    return (node.value.id, node.attr) if is_member and node.attr[0].isupper() else None


def hold_constants_apart(source: str, loaded: dict[str, Any], link: Link) -> None:
    """If two are equal, the code fails every test."""
    values: dict[tuple[str, str], Any] = {}
    for owner, name in sorted(loose_constants(source, set(loaded))):
        if not owner:
            values[owner, name] = loaded[name]
        elif type(loaded[owner]) is Remote:
            try:
                values[owner, name] = getattr(loaded[owner], name)
            except (Exception, Lost):
                link.fault = link.fault or f"the code does not define {owner}.{name}"
                return
            link.constants[loaded[owner], name] = values[owner, name]
    for one, other in itertools.combinations(values, 2):
        if one[0] == other[0] and (values[one] == values[other]) is not False:
            link.fault = f"the code gives {one[1]} and {other[1]} the same value"
