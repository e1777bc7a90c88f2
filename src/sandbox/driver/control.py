"""Stand-ins for the solution, against which tests run again once it has passed them."""

from __future__ import annotations

from typing import Any

from .link import Link
from .proxies import Lost
from .records import has_own_eq
from .wire import Channel

MOST_QUESTIONS = 10_000


class Blank:
    """Of a solution that does nothing: all that it gives is equal. Sound tests fail it."""

    def __init__(self, link: BlankLink) -> None:
        self._link = link

    def _another(self, *_: Any, **__: Any) -> Any:
        self._link.questions += 1
        return Blank(self._link) if self._link.questions < MOST_QUESTIONS else self._refuse()

    def _refuse(self, *_: Any) -> Any:
        self._link.fault = "it has no value"
        raise Lost

    __call__ = __getattr__ = __getitem__ = __neg__ = _another
    __add__ = __radd__ = __mul__ = __rmul__ = __truediv__ = __floordiv__ = _another
    __bool__ = __iter__ = __len__ = _refuse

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
        self._origins: dict[int, tuple[Any, Any]] = {}

    def _round_trip(self, request: list[Any]) -> tuple[Any, Any]:
        operation, reply = next(self._replies)
        if operation != request[0]:
            raise ValueError("the tests have taken another course")
        return reply

    def _exchange(self, operation: str, operands: list[Any]) -> tuple[Any, Any, Any]:
        return super()._exchange(operation, operands)[0], None, None

    def read(self, message: list[Any], records: list[Any]) -> Any:
        """A result gets copies of the records that were given, and each equals its original."""
        copies: list[Any] = []
        value = super().read(message, copies)
        for made, given in zip(copies, records):
            self._origins[id(made)] = (made, self._origin_of(given))
            if not has_own_eq(made):
                kind: Any = type(made)
                kind.__eq__ = lambda one, other: self._origin_of(one) is self._origin_of(other)
        return value

    def _origin_of(self, record: Any) -> Any:
        return self._origins.get(id(record), (None, record))[1]
