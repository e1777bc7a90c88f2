"""Finds the tests that pytest or unittest would, once the tests' module has run."""

from __future__ import annotations

import functools
import itertools
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

# The flags of generators and coroutines, which a call does not run.
PAUSES = 0x20 | 0x80 | 0x200


class Unsupported(Exception):
    """A kind of test that cannot be run here."""


class Collected(NamedTuple):
    name: str
    run: Callable[[], object]


def marks_of(function: Any, name: str) -> list[Any]:
    return [mark for mark in getattr(function, "pytestmark", ()) if mark.name == name]


def is_skipped(function: Any) -> bool:
    if getattr(function, "__unittest_skip__", False) or marks_of(function, "skip"):
        return True
    return any(mark.args[0] is True for mark in marks_of(function, "skipif"))


def parameter_sets(function: Any) -> list[dict[str, Any]]:
    """One for each case of `pytest.mark.parametrize`."""
    choices = []
    for mark in marks_of(function, "parametrize"):
        names, cases = mark.args[:2]
        names = names.replace(",", " ").split() if isinstance(names, str) else names
        is_param = [type(case).__name__ == "ParameterSet" for case in cases]
        rows = [
            case.values if is_wrapped else [case] if len(names) == 1 else case
            for case, is_wrapped in zip(cases, is_param)
        ]
        choices.append([dict(zip(names, row)) for row in rows])
    return [
        dict(item for one in ones for item in one.items()) for ones in itertools.product(*choices)
    ]


def cases_of(
    name: str, function: Any, run: Callable[..., object], is_method: bool
) -> Iterator[Collected]:
    if not isinstance(function, types.FunctionType) or function.__code__.co_flags & PAUSES:
        raise Unsupported(f"{name} is no plain function")
    count = function.__code__.co_argcount - len(function.__defaults__ or ())
    needed = set(function.__code__.co_varnames[1 if is_method else 0 : count])
    for keywords in [] if is_skipped(function) else parameter_sets(function):
        if needed - keywords.keys():
            raise Unsupported(f"{name} needs the fixture {min(needed - keywords.keys())}")
        yield Collected(name, functools.partial(run, **keywords))


def run_method(kind: type, name: str, /, **keywords: Any) -> object:
    owner, method = kind(), getattr(kind, name)
    for hook in ("setup_class", "setup_method"):
        if prepare := getattr(owner, hook, None):
            prepare(*[method][: prepare.__code__.co_argcount - 1])
    return getattr(owner, name)(**keywords)


def run_case(kind: Any, name: str) -> None:
    kind.setUpClass()
    kind(name).debug()
    kind.tearDownClass()


def methods_of(kind: type) -> Iterator[Collected]:
    unittest = sys.modules.get("unittest")
    is_case = unittest is not None and issubclass(kind, unittest.TestCase)
    for name in [] if is_skipped(kind) else dir(kind):
        member = getattr(kind, name)
        if isinstance(member, type) and name.startswith("Test"):
            yield from methods_of(member)
        elif callable(member) and (name.startswith("test") or name == "runTest"):
            run = functools.partial(run_case if is_case else run_method, kind, name)
            yield from cases_of(f"{kind.__name__}.{name}", member, run, is_method=True)


def collect(scope: dict[str, Any], names: list[str]) -> list[Collected]:
    """`names` are those of the functions and classes to look at."""
    found: list[Collected] = []
    for name in names:
        value = scope[name]
        found += (
            methods_of(value) if isinstance(value, type) else cases_of(name, value, value, False)
        )
    return found
