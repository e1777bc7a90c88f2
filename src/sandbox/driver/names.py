"""Decides which of the tests' names are the candidate's.

Any other name is the tester's own, so that a response cannot supply what its result is held to.
"""

from __future__ import annotations

import ast
import builtins
import symtable
import types

from .assertions import called_name, last_name, names_in
from .expected import expected_of_solution, touched_by
from .sources import Prompt
from .suite import Suite
from .usual import USUAL_NAMES

# Tests often use these without importing them.
PACKAGES = {name: name for name in ("numpy", "pandas", "pytest", "unittest", "os")}
PACKAGES.update(np="numpy", pd="pandas", approx="pytest:approx", raises="pytest:raises")
PACKAGES.update({name: f"datetime:{name}" for name in ("date", "timedelta", "timezone")})
BUILT_IN = frozenset(vars(builtins))
USUAL_FUNCTIONS = frozenset(
    name
    for name, value in USUAL_NAMES.items()
    if name[0].islower() and not isinstance(value, (types.ModuleType, float, str))
) - {"isclose"}


def free_names(source: str) -> set[str]:
    """Those that it uses and does not define."""
    top = symtable.symtable(source, "<test>", "exec")
    tables = [top]
    used: set[str] = set()
    bound: set[str] = set()
    for table in tables:
        tables += table.get_children()
        for symbol in table.get_symbols():
            if table is top or symbol.is_global():
                is_bound = symbol.is_assigned() or symbol.is_imported()
                (bound if is_bound else used).add(symbol.get_name())
    return {name for name in used - bound if not name.startswith(("__", "."))}


def innermost_call(node: ast.AST, names: set[str]) -> str | None:
    """The first of these functions that is called on values which no other of them gave."""
    inner = (innermost_call(child, names) for child in ast.iter_child_nodes(node))
    name = getattr(node.func, "id", None) if isinstance(node, ast.Call) else None
    return next(filter(None, inner), name if name in names else None)


def tested_usual_names(suite: Suite, free: set[str], others: set[str]) -> set[str]:
    """A task may be to write `gcd` or `sum`. An assertion with nothing else to test shows it."""
    usual = free & USUAL_FUNCTIONS
    touched = touched_by(others, suite.statements, free) if usual else set()
    alone = [one for one in suite.assertions if usual and touched.isdisjoint(names_in(one))]
    checked = set().union(*map(names_in, alone))
    if checked:
        checked.difference_update(*(names_in(one) for one in suite.assertions if one not in alone))
    for node in suite.statements:
        if isinstance(node, ast.Assign) and checked & names_in(node.targets[0]):
            alone.append(node)
    found = [innermost_call(one, usual) for one in alone]
    if not others and not any(found) and suite.assertions:
        first = suite.assertions[0]
        found = [innermost_call(first, usual) or innermost_call(first, free)]
    return set(filter(None, found))


def to_be_mended(helpers: set[str]) -> set[str]:
    """With nothing else to write, the prompt's code is there to be mended."""
    functions = {name for name in helpers if not name[0].isupper()}
    if len(functions) > 1:
        listed = " and ".join(sorted(functions))
        raise NameError(f"the prompt defines {listed}, and no entry_point says which one is tested")
    return functions or helpers


def used_for_values(body: list[ast.stmt]) -> set[str]:
    """All names but those of classes that results and errors are only checked against."""
    parts = [part for node in body for part in ast.walk(node)]
    classes = [part.type for part in parts if isinstance(part, ast.ExceptHandler) and part.type]
    for call in (part for part in parts if isinstance(part, ast.Call)):
        name = last_name(call.func).lower()
        if "raises" in name or name.endswith("isinstance"):
            classes += call.args[:1] if "raises" in name else call.args[1:2]
    checked = {id(part) for node in classes for part in ast.walk(node)}
    return {one.id for one in parts if isinstance(one, ast.Name) and id(one) not in checked}


def candidates_names(free: set[str], suite: Suite, prompt: Prompt) -> set[str]:
    """Raises NameError."""
    given = suite.given_names
    free = free - PACKAGES.keys() - given
    stubs = free & prompt.names(of_stubs=True)
    helpers = free & prompt.names(of_stubs=False)
    unknown = free - BUILT_IN - USUAL_NAMES.keys() - helpers - prompt.other_names() - stubs
    missing = unknown - {"Solution"} if given else set()
    if missing and (missing := missing & used_for_values(suite.body)):
        raise NameError(f"they use {min(missing)}, which neither they nor the prompt define")
    if given:
        names = given | stubs | unknown
    else:
        names = (stubs | unknown) or to_be_mended(helpers)
        names |= tested_usual_names(suite, free - helpers, names)
    if checkers := names.intersection(map(called_name, suite.assertions)) - given:
        raise NameError(f"they use {min(checkers)}, which neither they nor the prompt define")
    if name := next(expected_of_solution(suite, names, free), None):
        raise NameError(f"they expect {name}, which neither they nor the prompt define in full")
    return names


def import_packages(free: set[str], scope: dict[str, object]) -> None:
    for name in free & PACKAGES.keys():
        package, _, member = PACKAGES[name].partition(":")
        module = __import__(package)
        scope.setdefault(name, getattr(module, member) if member else module)
