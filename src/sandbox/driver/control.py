"""A stand-in for a solution that does nothing: all that it gives is equal. Tests must fail it."""

from __future__ import annotations

from typing import Any

from .link import Link
from .proxies import Lost


class Blank:
    def __init__(self, link: BlankLink) -> None:
        self._link = link

    def _another(self, *_: Any, **__: Any) -> Blank:
        self._link.questions += 1
        return Blank(self._link)

    def _refuse(self, *_: Any) -> Any:
        self._link.fault = "it has no value"
        raise Lost

    __call__ = __getattr__ = __getitem__ = __neg__ = _another
    __add__ = __radd__ = __mul__ = __rmul__ = __truediv__ = __floordiv__ = _another
    __bool__ = __iter__ = __len__ = __instancecheck__ = _refuse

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
