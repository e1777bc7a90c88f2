"""The changes that calls make to their arguments, which a comparison's right side must not see."""

from __future__ import annotations

import collections
import copy
from typing import Any

from .records import has_own_eq


def update_in_place(given: Any, changed: Any) -> bool:
    """False if the two are not of one kind."""
    if isinstance(given, (list, bytearray)) and type(given) is type(changed):
        given[:] = changed
    elif isinstance(given, (dict, set)) and isinstance(given, type(changed)):
        given.clear()
        given.update(changed)
    elif isinstance(given, collections.deque) and type(given) is type(changed):
        given.clear()
        given.extend(changed)
    elif type(given) is type(changed) and getattr(given, "shape", 0) == getattr(
        changed, "shape", 1
    ):
        given[...] = changed
    else:
        return False
    return True


class Changes:
    def __init__(self) -> None:
        self._marks: dict[int, int] = {}
        """For each comparison whose left side is running, where its part of the log starts."""
        self._log: list[tuple[Any, Any]] = []

    def announce(self, changing: Any) -> None:
        """A list, a dict or a set, or the attributes of a record."""
        if self._marks:
            self._log.append((changing, copy.copy(changing)))

    def forget(self) -> None:
        self._marks.clear()
        self._log.clear()

    def mark(self, comparison: int) -> None:
        self._marks[comparison] = len(self._log)

    def rewind(self, comparison: int) -> list[tuple[Any, Any]]:
        """Undoes the changes since the mark, and gives what `restore` needs."""
        entries = self._log[self._marks.pop(comparison, len(self._log)) :]
        if not self._marks:
            self._log.clear()
        latest = [(changed, copy.copy(changed)) for changed, _ in entries]
        for changed, before in reversed(entries):
            update_in_place(changed, before)
        return latest

    def restore(self, latest: list[Any], side: Any, is_argument: bool, is_equality: bool) -> Any:
        """In `same(f(a), a)`, the right side must be a copy to stay as it was."""
        equals_only_itself = is_equality and hasattr(side, "__dict__") and not has_own_eq(side)
        if latest and is_argument and not equals_only_itself:
            side = copy.deepcopy(side)
        for changed, after in latest:
            update_in_place(changed, after)
        return side
