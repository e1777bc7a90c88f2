"""Holds a response's code, and does what the tester asks of it. It never sees a test."""

from __future__ import annotations

import contextlib
import enum
import importlib
import operator
import os
import socket
import sys
from collections.abc import Callable
from typing import Any

from .programs import new_module, open_streams
from .sources import Prompt, run_statements, solution_of
from .usual import USUAL_BUILTINS, prepare_for_solution
from .wire import Channel, Codec, describe_error, error_from, is_mutable

OPERATIONS: dict[str, Callable[..., Any]] = {
    "call": lambda function, arguments, keywords: function(*arguments, **keywords),
    "getattr": getattr,
    "setattr": setattr,
    "getitem": operator.getitem,
    "setitem": operator.setitem,
    "delitem": operator.delitem,
    "contains": operator.contains,
    "bool": bool,
    "len": len,
    "iter": iter,
    "next": next,
    "str": str,
    "isinstance": isinstance,
}


class Candidate(Codec):
    def __init__(self, task: dict[str, Any], channel: Channel) -> None:
        self._task = task
        self._channel = channel
        self._scope = new_module("solution", USUAL_BUILTINS)
        self._objects: list[Any] = []
        self._handles: dict[int, int] = {}
        self._record_classes: set[str] = set()

    def is_record(self, value: Any) -> bool:
        return type(value).__name__ in self._record_classes and hasattr(value, "__dict__")

    def new_record(self, class_name: str) -> Any:
        self._record_classes.add(class_name)
        if not isinstance(self._scope.get(class_name), type):
            self._scope[class_name] = type(class_name, (), {})
        return object.__new__(self._scope[class_name])

    def write_other(self, value: Any) -> list[Any]:
        if isinstance(value, type) and issubclass(value, Exception):
            return ["error class", " ".join(kind.__name__ for kind in value.__mro__)]
        handle = self._handles.setdefault(id(value), len(self._objects))
        if handle == len(self._objects):
            self._objects.append(value)
        return ["object", handle, type(value).__name__, bool(value)]

    def read_other(self, tag: str, *parts: Any) -> Any:
        if tag == "object":
            return self._objects[parts[0]]
        if tag == "member":
            self._record_classes.add(parts[0])
            if parts[0] not in self._scope:
                self._scope[parts[0]] = enum.Enum(parts[0], parts[2])
            return self._scope[parts[0]][parts[1]]
        if tag == "global":
            return operator.attrgetter(parts[1])(importlib.import_module(parts[0]))
        if tag == "iterator":
            return iter(self._callback(parts[0]), StopIteration)
        return self._callback(parts[0])

    def serve(self) -> Any:
        """Up to the tester's answer to a call of one of its own functions."""
        while True:
            operation, message = self._channel.receive()
            if operation == "answer":
                return self.read(message, [])
            if operation == "raised":
                raise error_from(message[0], message[1], self._scope)
            try:
                reply = ["value", self._do(operation, message)]
            except BaseException as error:
                reply = ["raised", describe_error(error)]
            self._channel.send(reply)

    def _callback(self, handle: int) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            self._channel.send(["callback", self.write([handle, arguments, keywords], [])])
            return self.serve()

        return call

    def _do(self, operation: str, message: list[Any]) -> list[Any]:
        """Gives the result, a call's arguments if it changed them, and which one it returned."""
        records: list[Any] = []
        operands = self.read(message, records)
        result = self._load(*operands) if operation == "load" else OPERATIONS[operation](*operands)
        given = (*operands[1], *operands[2].values()) if operation == "call" else ()
        mutable = [place for place, one in enumerate(given) if is_mutable(one)]
        has_changed = mutable and self.write(operands[1:], records)[0][1:] != message[0][2:]
        returned = next((place for place in mutable if given[place] is result), None)
        return self.write([result, given if has_changed else None, returned], records)

    def _load(self, names: list[str], record_classes: list[str]) -> dict[str, Any]:
        self._record_classes = set(record_classes)
        prompt = Prompt(self._task["prompt"])
        # A class that the tests build their input from may be the prompt's.
        own = {name for name in names if not name[0].isupper()} or set(names)
        prompt.run_helpers(self._scope, left_out=own)
        tree = solution_of(self._task["code"], prompt, set(names))
        run_statements(tree.body, self._scope, "<code>")
        return {name: self._find(name) for name in names}

    def _find(self, name: str) -> Any:
        if name in self._scope:
            return self._scope[name]
        if hasattr(self._scope.get("Solution"), name):
            return getattr(self._scope["Solution"](), name)
        raise NameError(f"the code does not define {name}")


def run_candidate(task: dict[str, Any]) -> int:
    candidate = Candidate(task, Channel(os.dup(0)))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    open_streams()
    prepare_for_solution()
    candidate.serve()
    return 0


def warm_up() -> None:
    """Python rewrites code as it first runs it, and each child would have to copy those pages."""
    task = {"prompt": ['import re\ndef f(x):\n    """Text."""\n'], "code": "    return [x, {1: 2}]"}
    for _ in range(20):
        ours, theirs = socket.socketpair()
        with ours, theirs, contextlib.suppress(ValueError):
            tester = Channel(ours.fileno())
            tester.send(["load", [["list", ["list", "f"], ["list"]], []]])
            tester.send(["call", [["list", ["object", 0], ["tuple", 1.5], ["dict"]], []]])
            ours.shutdown(socket.SHUT_WR)
            Candidate(task, Channel(theirs.fileno())).serve()
    del sys.modules["solution"]
