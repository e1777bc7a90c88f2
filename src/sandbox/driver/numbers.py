"""Results for which a comparison holds, or fails to fail, whatever they are compared with."""

from __future__ import annotations

import collections
import json
import math
import sys
from typing import Any

from .proxies import Remote


def constant(name: str) -> float:
    if name == "NaN":
        raise FloatingPointError
    return float(name)


def finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise FloatingPointError
    return value


decode_without_nan = json.JSONDecoder(parse_constant=constant).decode
decode_finite = json.JSONDecoder(parse_constant=finite, parse_float=finite).decode


def is_empty(value: Any) -> bool:
    """Whether NumPy would find no number in it. An object of the solution could seem so."""
    if isinstance(value, (list, tuple, collections.deque, bytearray, range)):
        return all(map(is_empty, value))
    return type(value) is Remote or bool(getattr(value, "size", 1) == 0)


def empty_array_class() -> type:
    """All of its items would be equal to any number, and less, and greater."""
    numpy = sys.modules["numpy"]

    def comparison(name: str) -> Any:
        usual = getattr(numpy.ndarray, name)
        return lambda one, other: usual(one, other) if is_empty(other) else numpy.array([False])

    def difference(one: Any, other: Any) -> Any:
        if not is_empty(other):
            raise ValueError("one side is empty")
        return one

    names = ("__eq__", "__lt__", "__le__", "__gt__", "__ge__")
    methods = {name: comparison(name) for name in names}
    methods.update(__sub__=difference, __rsub__=difference)
    return type("ndarray", (numpy.ndarray,), methods)


def as_never_vacuous(value: Any, takes_nan: bool, takes_infinity: bool) -> Any:
    """Raises FloatingPointError for a number that is not taken."""
    if type(value).__name__ == "ndarray" and value.size == 0:
        return value.view(empty_array_class())
    differs = value != value
    if not takes_infinity:
        differs = differs | (value == math.inf) | (value == -math.inf)
    if not takes_nan and (differs if type(differs) is bool else differs.any()):
        raise FloatingPointError
    return value
