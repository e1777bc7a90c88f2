"""Closes the ways in which Python and its test libraries let a wrong result pass in silence."""

from __future__ import annotations

import ast
import contextlib
import re
import sys
from collections.abc import Callable
from typing import Any

from .assertions import call_at, called_name, is_assertion, names_in
from .numbers import is_empty
from .proxies import Remote
from .suite import Suite, statements_in

RAISE_OWN = "_rollmark_raise_own"
DECISIONS = (ast.If, ast.Return, ast.Raise)
BROAD_ERRORS = {"Exception", "BaseException", "AssertionError"}
ARRAY_TESTS = {"allclose", "isclose", "assert_allclose", "assert_almost_equal", "assert_equal"}
ARRAY_TESTS |= {"assert_array_equal", "assert_array_almost_equal"}
SIDE_NAMES = {"a", "b", "x", "y", "actual", "desired"}
PLAIN_CLASSES = {
    "builtins": {"set", "frozenset", "list", "dict", "int", "complex", "range", "bytearray"},
    "collections": {"OrderedDict", "defaultdict", "deque", "Counter"},
    "datetime": {"date", "time", "datetime", "timedelta", "timezone"},
}


def plain_eval(text: str, names: Any = None, local_names: Any = None) -> Any:
    """The tests' `eval`. The text may be the candidate's, so it reaches only the names given."""
    tree = ast.parse(text.strip(), "<eval>", "eval")
    if any(isinstance(node, (ast.Call, ast.Attribute)) for node in ast.walk(tree)):
        raise ValueError("eval takes no call and no attribute")
    return eval(compile(tree, "<eval>", "eval"), {**(names or {}), "__builtins__": {}}, local_names)


def strict_next(items: Any, *default: Any) -> Any:
    """A StopIteration would end a loop of the tests, such as `all(map(...))`."""
    try:
        return next(items, *default)
    except StopIteration:
        if type(items) is Remote:
            raise RuntimeError("the result has no more items") from None
        raise


def raise_own_failure() -> None:
    """Of the error that is being handled: an assertion of the tests, and none of the code."""
    error = sys.exc_info()[1]
    if isinstance(error, AssertionError) and not hasattr(error, "is_the_codes"):
        raise error


def built_ins_for(source: str) -> dict[str, Any]:
    """Tests that speak of StopIteration get Python's own `next`."""
    own: dict[str, Any] = {"eval": plain_eval, "exec": None, RAISE_OWN: raise_own_failure}
    return own if "StopIteration" in source else {**own, "next": strict_next}


def speaks_of_nan(source: str) -> bool:
    return "nan" in source.lower() and bool(re.search(r"(?i)(?<![a-z])(is)?nan(?![a-z])", source))


def infinity_is_close(source: str) -> bool:
    """As under `abs(a - b) <= 1e-9 * max(abs(a), abs(b))`, in tests that do not speak of it."""
    is_relative = "abs(" in source and re.search(r"\*\s*\(?(max\(|(np\.)?abs\()", source)
    return bool(is_relative) and not re.search(r"(?i)(?<![a-z])(is)?inf(inity)?(?![a-z])", source)


def may_catch_a_yes_to_all(suite: Suite) -> bool:
    """Whether the tests ever expect a no, or fill an object before they ask it."""
    for node in suite.statements:
        is_method = called_name(node) not in ("", "main", *names_in(node))
        is_item = isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript)
        if is_item or (is_method and not is_assertion(node)):
            return True
    return bool(re.search(r"\bnot\b|NotIn|False", suite.source))


def only_fails(node: ast.stmt) -> bool:
    """As the line after a call that was to raise."""
    if isinstance(node, ast.Assert):
        return isinstance(node.test, ast.Constant)
    return called_name(node) == "fail" or isinstance(node, ast.Raise)


def stop_swallowing(attempt: ast.Try, helpers: set[str]) -> None:
    """Has a handler that would only print a failed assertion raise it again."""
    body = [one for node in attempt.body + attempt.orelse for one in statements_in(node)]
    asserts = any(
        (is_assertion(one) and not only_fails(one)) or called_name(one) in helpers for one in body
    )
    for handler in attempt.handlers:
        caught = names_in(handler.type) if handler.type else {"BaseException"}
        handling = [one for node in handler.body for one in statements_in(node)]
        decides = any(is_assertion(one) or isinstance(one, DECISIONS) for one in handling)
        if decides or not caught & BROAD_ERRORS:
            continue
        first = ast.Raise() if asserts else ast.Expr(call_at(handler, RAISE_OWN))
        handler.body.insert(0, ast.copy_location(first, handler))


def refuse_empty_side(test: Callable[..., Any]) -> Callable[..., Any]:
    """NumPy finds an empty array close to any number."""

    def guarded(*sides: Any, **settings: Any) -> Any:
        values = [*sides[:2], *(settings[name] for name in SIDE_NAMES & settings.keys())]
        if len(set(map(is_empty, values))) > 1:
            raise ValueError("one side is empty")
        return test(*sides, **settings)

    return guarded


def guard_numpy() -> None:
    numpy = __import__("numpy.testing")
    for module in (numpy, numpy.testing):
        for name in ARRAY_TESTS & vars(module).keys():
            setattr(module, name, refuse_empty_side(getattr(module, name)))


def equal_unless_one_is_empty(equals: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda one, other: is_empty(one.expected) == is_empty(other) and equals(one, other)


def guard_approx() -> None:
    base: Any = type(__import__("pytest").approx(1)).__base__
    for kind in base.__subclasses__():
        kind.__eq__ = equal_unless_one_is_empty(kind.__eq__)


def guard_runners() -> None:
    """A runner that the tests start themselves would only count the failures."""
    unittest = __import__("unittest")

    def run(case: Any, result: Any = None) -> Any:
        with contextlib.suppress(unittest.SkipTest):
            case.debug()
        return result

    unittest.TestCase.run = run


def refuse_code_in_pickles(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "pickle.find_class" and arguments[1] not in PLAIN_CLASSES.get(arguments[0], ()):
        raise ValueError(f"a pickle may hold only plain data, and not {arguments[1]}")


def guard_pickle() -> None:
    __import__("pickle")
    sys.addaudithook(refuse_code_in_pickles)


GUARDS = {"numpy": guard_numpy, "np.": guard_numpy, "approx": guard_approx}
GUARDS.update(unittest=guard_runners, pickle=guard_pickle)


def guard(suite: Suite) -> None:
    """An import ends the process after this job, and with it these changes."""
    for node in suite.statements:
        if isinstance(node, ast.Try):
            stop_swallowing(node, suite.helpers)
    for word, guard_library in GUARDS.items():
        if word in suite.source and re.search(rf"\b{re.escape(word)}\b", suite.source):
            # The word may stand in a text, and its package be missing.
            with contextlib.suppress(ImportError):
                guard_library()
