"""What stands for the candidate's objects in the tests."""

from __future__ import annotations

import collections
import reprlib
from typing import Any

from .wire import SCALAR_TYPES

# A test that calls one of these on a result expects plain data. An object could say anything.
PLAIN_TYPES = (list, tuple, set, dict, collections.deque, *SCALAR_TYPES)
ARRAY_METHODS = {"all", "any", "equal", "equals", "allclose", "isclose"}
PLAIN_METHODS = {name for kind in PLAIN_TYPES for name in dir(kind)} | ARRAY_METHODS
# Not even an instance of a class that the tests name has these, once a call has returned it.
TEXT_METHODS = (set(dir(str)) - set(dir(list)) - {"find", "replace", "split", "join"}) | {
    "difference"
}

printer = reprlib.Repr()
printer.maxlist = printer.maxtuple = printer.maxset = printer.maxdict = 20
printer.maxstring = printer.maxother = printer.maxlong = 200


def shown(value: Any) -> str:
    try:
        return printer.repr(value)[:300]
    except Exception:
        return f"<{type(value).__name__}>"


class Lost(BaseException):
    """The candidate can answer no more. That fails a test even if the test catches it."""


class Sizes:
    """Catches an object that has the right length, and no item to find fault with."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """The tests may have changed any object."""
        self._lengths: dict[Remote, int] = {}
        self._counts: dict[Remote, int] = {}
        self._iterations: dict[Remote, list[Any]] = {}

    def note_length(self, source: Remote, length: int) -> None:
        self._check(source, length, self._lengths.setdefault(source, length))
        self._check(source, length, self._counts.get(source, length))

    def start(self, iterator: Remote, source: Remote) -> None:
        self._iterations.setdefault(iterator, [source, 0])

    def advance(self, iterator: Remote) -> None:
        if iterator in self._iterations:
            self._iterations[iterator][1] += 1

    def finish(self, iterator: Remote) -> None:
        if iterator in self._iterations:
            source, count = self._iterations.pop(iterator)
            self._counts[source] = min(count, self._counts.get(source, count))
            self._check(source, count, self._lengths.get(source, count))

    @staticmethod
    def _check(source: Remote, size: int, other_size: int) -> None:
        if size != other_size:
            raise ValueError(f"{source!r} has both {size} and {other_size} items")


class Remote:
    """An object in the candidate's process. It equals only itself, and has no operators."""

    __slots__ = ("_handle", "_is_open", "_label", "_link", "_truth", "_was_result")

    def __init__(self, link: Any, handle: int, label: str, truth: bool) -> None:
        self._update(_link=link, _handle=handle, _label=label, _truth=truth, _is_open=False)
        self._update(_was_result=False)

    def _update(self, **fields: Any) -> None:
        for name, value in fields.items():
            object.__setattr__(self, name, value)

    def __repr__(self) -> str:
        return f"<{self._label}>"

    def __bool__(self) -> bool:
        self._link.questions += 1
        return self._link.ask("bool", self) is True if self._is_open else bool(self._truth)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._link.call(self, arguments, keywords)

    def __getattr__(self, name: str) -> Any:
        closed = (TEXT_METHODS if self._was_result else ()) if self._is_open else PLAIN_METHODS
        is_question = name in ("startswith", "endswith") and not self._link.may_ask_objects
        if name.startswith("__") or name in closed or is_question:
            raise AttributeError(f"{self!r} is not plain data, so it has no {name}")
        if (self, name) in self._link.constants:
            return self._link.constants[self, name]
        return self._link.ask("getattr", self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._link.ask("setattr", self, name, value)

    def __getitem__(self, key: Any) -> Any:
        return self._link.ask("getitem", self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._link.ask("setitem", self, key, value)

    def __delitem__(self, key: Any) -> None:
        self._link.ask("delitem", self, key)

    def __contains__(self, item: Any) -> bool:
        if self._is_open and not self._was_result and self._link.may_ask_objects:
            return self._link.ask("contains", self, item) is True
        return any(one is item or one == item for one in self)

    def __len__(self) -> Any:
        length = self._link.ask("len", self)
        self._link.sizes.note_length(self, length)
        return length

    def __iter__(self) -> Any:
        items = self._link.ask("iter", self)
        self._link.sizes.start(items, self)
        return items

    def __next__(self) -> Any:
        try:
            item = self._link.ask("next", self)
        except StopIteration:
            self._link.sizes.finish(self)
            raise
        self._link.sizes.advance(self)
        return item

    def __str__(self) -> Any:
        return self._link.ask("str", self)

    def __instancecheck__(self, value: Any) -> bool:
        return type(value) is Remote and self._link.ask("isinstance", value, self) is True
