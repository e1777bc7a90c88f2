"""Values between the tester and the candidate.

Only data crosses. The reader builds each value itself, from a fixed set of types, so nothing that
the other side defines takes part in a comparison.
"""

from __future__ import annotations

import array
import builtins
import collections
import datetime
import decimal
import enum
import fractions
import json
import os
import socket
import sys
from collections.abc import Callable
from typing import Any

# What JSON reads back exactly, and quickly.
SIMPLE = frozenset({type(None), bool, float, str})
LARGEST_SIMPLE_INTEGER = 1 << 63
LONGEST_MESSAGE = 1 << 28
MOST_DESCRIPTORS = 8
MUTABLE = (list, dict, set, bytearray, collections.deque)
FACTORIES = {kind.__name__: kind for kind in (list, dict, set, int, float, str)}

KNOWN_ERRORS = {
    name: kind
    for name, kind in [*vars(builtins).items(), ("JSONDecodeError", json.JSONDecodeError)]
    if isinstance(kind, type) and not name.startswith("Unicode") and "Group" not in name
}

COLLECTIONS: dict[str, Any] = {
    "list": list,
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "deque": collections.deque,
}
# A type, how its value is taken apart, and how it is made again. A subclass precedes its base.
SCALARS: dict[str, tuple[Any, Callable[[Any], Any], Callable[..., Any]]] = {
    "int": (int, lambda value: [hex(value)], lambda digits: int(digits, 16)),
    "float": (float, lambda value: [float.__float__(value)], float),
    "str": (str, lambda value: [str.__str__(value)], str),
    "bytes": (bytes, lambda value: [value.hex()], bytes.fromhex),
    "bytearray": (bytearray, lambda value: [value.hex()], bytearray.fromhex),
    "complex": (complex, lambda value: [float(value.real), float(value.imag)], complex),
    "range": (range, lambda value: [value.start, value.stop, value.step], range),
    "fraction": (fractions.Fraction, lambda value: value.as_integer_ratio(), fractions.Fraction),
    "decimal": (decimal.Decimal, lambda value: [str(value)], decimal.Decimal),
    "datetime": (
        datetime.datetime,
        lambda value: [value.isoformat()],
        datetime.datetime.fromisoformat,
    ),
    "date": (datetime.date, lambda value: [value.isoformat()], datetime.date.fromisoformat),
    "time": (datetime.time, lambda value: [value.isoformat()], datetime.time.fromisoformat),
    "timedelta": (
        datetime.timedelta,
        lambda value: [value.days, value.seconds, value.microseconds],
        datetime.timedelta,
    ),
}
SCALAR_TYPES = tuple(kind for kind, _, _ in SCALARS.values())


def is_mutable(value: Any) -> bool:
    return isinstance(value, MUTABLE) or type(value).__name__ == "ndarray"


def describe_error(error: BaseException) -> list[Any]:
    """The names of its classes, and its text."""
    return [[kind.__name__ for kind in type(error).__mro__], str(error)[:300]]


def error_from(names: list[str], text: str, classes: dict[str, Any]) -> Exception:
    """Of the nearest class that this side has. No constructor runs, so any class can be made."""
    kinds = (classes.get(name) or KNOWN_ERRORS.get(name) for name in names)
    usable = (kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Exception))
    kind = next(usable, RuntimeError)
    error = kind.__new__(kind)
    error.args = (text if kind.__name__ == names[0] else f"{names[0]}: {text}",)
    if isinstance(error, SyntaxError):
        error.msg = error.args[0]
    return error


def receive_request(link: socket.socket) -> tuple[int, list[int]]:
    """A number and some descriptors, from rollmark. Raises EOFError once that has ended."""
    request, extras, _, _ = link.recvmsg(4, socket.CMSG_SPACE(4 * MOST_DESCRIPTORS))
    if not request:
        raise EOFError
    return array.array("i", request)[0], list(array.array("i", extras[0][2] if extras else b""))


class Channel:
    """Lines of JSON on a socket."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._reader = open(descriptor, "rb", closefd=False)  # noqa: SIM115
        self.decode: Callable[[str], Any] = json.loads
        self.bytes_received = 0

    def send(self, message: Any) -> None:
        line = memoryview(json.dumps(message).encode() + b"\n")
        while line:
            line = line[os.write(self._descriptor, line) :]

    def receive(self) -> Any:
        line = self._reader.readline(LONGEST_MESSAGE)
        self.bytes_received += len(line)
        return self.decode(line.decode())


class Codec:
    """One side's way to write and read values. A value is simple, or a list that starts with a tag.

    An instance of a class that the tests define, such as a list's node, crosses as a record: the
    name of its class, and its attributes.
    """

    def is_record(self, value: Any) -> bool:
        raise NotImplementedError

    def new_record(self, class_name: str) -> Any:
        raise NotImplementedError

    def write_other(self, value: Any) -> list[Any]:
        raise NotImplementedError

    def read_other(self, tag: str, *parts: Any) -> Any:
        raise NotImplementedError

    def check_attribute(self, name: str, value: Any) -> None:
        """Raises if a record or a named tuple must not have it."""

    def checked(self, value: Any) -> Any:
        """A scalar or an array, as this side is to see it."""
        return value

    def set_attributes(self, record: Any, attributes: dict[str, Any]) -> None:
        for name, value in attributes.items():
            self.check_attribute(name, value)
            # An attribute must not stand in for a method that a test relies on.
            if not callable(getattr(type(record), name, None)):
                vars(record)[name] = value

    def write(self, value: Any, records: list[Any]) -> list[Any]:
        """Records go into a table, so that long chains and cycles need no recursion.

        `records` are those that the other side knows from this exchange. New ones are added.
        """
        places = {id(record): place for place, record in enumerate(records)}

        def place_of(record: Any) -> int:
            if places.setdefault(id(record), len(records)) == len(records):
                records.append(record)
            return places[id(record)]

        root = self._write(value, place_of)
        table = [[type(one).__name__, self._write(vars(one), place_of)] for one in records]
        return [root, table]

    def read(self, message: list[Any], records: list[Any]) -> Any:
        """Updates the `records` that this side knows from this exchange, and adds the others."""
        root, table = message
        records += [self.new_record(class_name) for class_name, _ in table[len(records) :]]
        for place, record in enumerate(records):
            self.set_attributes(record, self._read(table[place][1], records))
        return self._read(root, records)

    def _write(self, value: Any, place_of: Callable[[Any], int]) -> Any:
        kind = type(value)
        if kind in SIMPLE or (kind is int and abs(value) < LARGEST_SIMPLE_INTEGER):
            return value
        if kind is list or kind is tuple:
            return [kind.__name__, *[self._write(part, place_of) for part in value]]
        if issubclass(kind, enum.Enum) and self.is_record(value):
            members = {name: member.value for name, member in kind.__members__.items()}
            return ["member", kind.__name__, value.name, self._write(members, place_of)]
        tag, parts = taken_apart(value)
        if tag:
            return [tag, *[self._write(part, place_of) for part in parts]]
        return ["record", place_of(value)] if self.is_record(value) else self.write_other(value)

    def _read(self, value: Any, records: list[Any]) -> Any:
        if type(value) is not list:
            return value
        tag, *parts = value
        if tag == "record":
            return records[parts[0]]
        parts = [self._read(part, records) if type(part) is list else part for part in parts]
        if tag in COLLECTIONS:
            return COLLECTIONS[tag](parts)
        if tag == "defaultdict":
            return collections.defaultdict(FACTORIES[parts[0]], parts[1])
        if tag in ("dict", "counter"):
            items = {parts[place]: parts[place + 1] for place in range(0, len(parts), 2)}
            return collections.Counter(items) if tag == "counter" else items
        if tag == "named":
            return self._named_tuple(parts[0], parts[1:])
        if tag in SCALARS:
            return self.checked(SCALARS[tag][2](*parts))
        if tag == "array":
            return self.checked(__import__("numpy").array(parts[0]))
        return parts[0] if tag == "item" else self.read_other(tag, *parts)

    def _named_tuple(self, fields: Any, values: list[Any]) -> Any:
        kind: Any = collections.namedtuple("Tuple", fields, rename=True)  # type: ignore[misc]
        for name, value in zip(map(str, kind._fields), values):
            self.check_attribute(name, value)
        return kind(*values)


def taken_apart(value: Any) -> tuple[str, Any]:
    """The tag and the parts of plain data, also of a subclass. The tag is empty for all else."""
    kind = type(value)
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return "named", [value._fields, *value]
    for tag, base in COLLECTIONS.items():
        if issubclass(kind, base):
            return tag, value
    if kind is collections.defaultdict and value.default_factory in FACTORIES.values():
        return "defaultdict", [value.default_factory.__name__, dict(value)]
    if issubclass(kind, dict):
        tag = "counter" if issubclass(kind, collections.Counter) else "dict"
        return tag, [part for item in value.items() for part in item]
    for tag, (base, parts_of, _) in SCALARS.items() if issubclass(kind, SCALAR_TYPES) else ():
        if issubclass(kind, base):
            return tag, parts_of(value)
    numpy = sys.modules.get("numpy")
    if numpy and issubclass(kind, (numpy.ndarray, numpy.generic)):
        return "array" if issubclass(kind, numpy.ndarray) else "item", [value.tolist()]
    return "", ()
