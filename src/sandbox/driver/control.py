"""Stand-ins for the solution, against which tests run again once it has passed them."""

from __future__ import annotations

from typing import Any

from .link import Link
from .proxies import Lost
from .records import has_own_eq
from .wire import Channel

MOST_QUESTIONS = 10_000
UNLIKELY_NUMBER = -73_105.857


class Blank:
    """Of a solution that does nothing: all that it gives is equal. Sound tests fail it."""

    def __init__(self, link: BlankLink, is_verdict: bool = False) -> None:
        self._link = link
        self._is_verdict = is_verdict
        """The solution gave it for a value of its own, as in `is_same(f(1), 2)`."""

    def _another(self, *arguments: Any, **_: Any) -> Any:
        self._link.questions += 1
        if self._link.questions >= MOST_QUESTIONS:
            self._refuse()
        return Blank(self._link, Blank in map(type, arguments))

    def _refuse(self, *_: Any) -> Any:
        self._link.fault = "it has no value"
        raise Lost

    __call__ = __getattr__ = __getitem__ = __neg__ = _another
    __add__ = __radd__ = __mul__ = __rmul__ = __truediv__ = __floordiv__ = _another
    __iter__ = __len__ = _refuse

    def __bool__(self) -> bool:
        self._link.has_matched = True
        return self._is_verdict or bool(self._refuse())

    def __float__(self) -> float:
        self._link.has_matched = True
        return UNLIKELY_NUMBER

    def __instancecheck__(self, value: object) -> bool:
        return type(value) is Blank

    def __eq__(self, other: object) -> bool:
        self._link.has_matched |= type(other) is Blank
        return type(other) is Blank

    def __str__(self) -> str:
        self._link.has_matched = True
        return "blank"

    def __hash__(self) -> int:
        return 0

    def __sub__(self, other: object) -> Any:
        return 0 if self == other else self._another()


class BlankLink(Link):
    has_matched = False
    """Whether the tests have compared two of the solution's own values."""

    def load(self, names: list[str], record_classes: list[str]) -> dict[str, Any]:
        self.has_loaded = True
        return {name: Blank(self) for name in names}


class Replay(Link):
    """Gives the solution's results again, and none of its changes to arguments."""

    keeps_identity = False

    def __init__(self, earlier: Link) -> None:
        super().__init__(Channel(0))
        self._replies = iter(earlier.replies)
        self._has_all_replies = earlier.has_kept_all_replies
        self.has_run_out = False
        """The tests have asked for a reply that was not kept."""
        self.is_too_deep = False
        self._origins: dict[int, tuple[Any, Any]] = {}

    def _round_trip(self, request: list[Any]) -> tuple[Any, Any]:
        operation, reply = next(self._replies, ("", (None, None)))
        self.has_run_out = not operation and not self._has_all_replies
        if operation != request[0]:
            raise ValueError("the tests have taken another course")
        return reply

    def _exchange(self, operation: str, operands: list[Any]) -> tuple[Any, Any, Any]:
        return super()._exchange(operation, operands)[0], None, None

    def read(self, message: list[Any], records: list[Any]) -> Any:
        """A result gets copies of the records that were given, and each equals its original."""
        copies: list[Any] = []
        try:
            value = super().read(message, copies)
        except RecursionError:
            self.is_too_deep = True
            raise
        for made, given in zip(copies, records):
            self._origins[id(made)] = (made, self._origin_of(given))
            if not has_own_eq(made):
                kind: Any = type(made)
                kind.__eq__ = lambda one, other: self._origin_of(one) is self._origin_of(other)
        return value

    def _origin_of(self, record: Any) -> Any:
        return self._origins.get(id(record), (None, record))[1]
