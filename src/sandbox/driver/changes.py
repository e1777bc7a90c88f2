"""The changes that calls make to their arguments, which a comparison's right side must not see."""

from __future__ import annotations

import copy
import operator
from typing import Any

from .records import has_own_eq


def update_in_place(given: Any, changed: Any) -> None:
    if isinstance(given, (list, bytearray)) and type(given) is type(changed):
        given[:] = changed
    elif isinstance(given, (dict, set)) and isinstance(given, type(changed)):
        given.clear()
        given.update(changed)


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

    def keep(self, comparison: int) -> None:
        """Ends a mark, and leaves its changes."""
        self._marks.pop(comparison, None)
        if not self._marks:
            self._log.clear()

    def has_any(self, comparison: int) -> bool:
        return len(self._log) > self._marks.get(comparison, len(self._log))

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


def has_same_items(one: Any, other: Any) -> bool:
    if isinstance(one, (set, bytearray)) or len(one) != len(other):
        return bool(one == other)
    pairs = (
        [(one, other), (one.values(), other.values())] if isinstance(one, dict) else [(one, other)]
    )
    return all(all(map(operator.is_, *pair)) for pair in pairs)


class Withheld:
    """Changes that the tests do not see, and that the solution finds again at its next call."""

    def __init__(self, changes: Changes) -> None:
        self._changes = changes
        self._by_argument: dict[int, tuple[Any, list[tuple[Any, Any, Any]]]] = {}

    def withhold(self, mark: int, arguments: tuple[Any, ...]) -> None:
        entries = [(one, copy.copy(one), after) for one, after in self._changes.rewind(mark)]
        for argument in arguments:
            if not isinstance(argument, (int, float, str, type(None))):
                self._by_argument[id(argument)] = (argument, entries)

    def recall(self, arguments: tuple[Any, ...]) -> None:
        """What the tests have changed since then stays as they left it."""
        for argument in arguments:
            for changed, shown, after in self._by_argument.pop(id(argument), (None, ()))[1]:
                if has_same_items(changed, shown):
                    self._changes.announce(changed)
                    update_in_place(changed, after)
