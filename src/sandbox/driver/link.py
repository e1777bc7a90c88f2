"""The tester's side of the socket. It trusts nothing that comes through it."""

from __future__ import annotations

import enum
import types
from typing import Any

from .changes import Changes, update_in_place
from .numbers import as_never_vacuous, decode_finite, decode_without_nan
from .proxies import PLAIN_METHODS, Lost, Remote, Sizes
from .records import Suspects
from .wire import Channel, Codec, describe_error, error_from, is_mutable

WRITTEN_IN_C = (type, types.BuiltinFunctionType, types.MethodDescriptorType)
# A replay needs only the start of a long exchange.
LEAST_KEPT_REPLIES = 100
MOST_KEPT_BYTES = 4 << 20


def global_name_of(value: Any) -> tuple[str, str] | None:
    """The module and the name of a function such as `len`, `math.sqrt` or `str.format`."""
    is_bound = not isinstance(getattr(value, "__self__", None), (types.ModuleType, type(None)))
    module = getattr(getattr(value, "__objclass__", value), "__module__", None)
    if not isinstance(value, WRITTEN_IN_C) or is_bound or module in (None, "tests"):
        return None
    return str(module), value.__qualname__


class Link(Codec):
    keeps_identity = True
    """Whether a record that comes back is the one that was given."""

    def __init__(self, channel: Channel) -> None:
        self.classes: dict[str, type] = {}
        """The tests' own, whose instances cross as records."""
        self.fault = ""
        """Why the candidate can answer no more."""
        self.has_loaded = False
        self.questions = 0
        self.last_call: tuple[str, Any, Any] | None = None
        self.hidden_classes: set[str] = set()
        """Those of `classes` that the prompt does not show."""
        self.changes = Changes()
        self.has_changed_arguments = False
        self.replies: list[tuple[str, tuple[Any, Any]]] = []
        """The first ones, each with the operation that it answers."""
        self.constants: dict[tuple[Remote, str], Any] = {}
        """Attributes that were read once, and keep their value."""
        self.has_kept_all_replies = True
        self.may_ask_objects = True
        """Whether an object may itself answer `in`, `startswith` and `endswith`."""
        self.sizes = Sizes()
        self._takes_nan = self._takes_infinity = True
        self._suspects = Suspects()
        self._channel = channel
        self._remotes: dict[int, Remote] = {}
        self._errors: dict[str, type] = {}
        self._callbacks: list[Any] = []
        self._constructors: dict[str, Any] = {}

    def refuse_nan(self, and_infinity: bool) -> None:
        """`if abs(f() - 1) > 0.1: raise` would let it pass."""
        self._takes_nan = False
        self._takes_infinity = not and_infinity
        self._channel.decode = decode_finite if and_infinity else decode_without_nan

    def load(self, names: list[str], record_classes: list[str]) -> dict[str, Any]:
        """If the code does not load, the tests still run up to their first use of it."""
        try:
            loaded = self.ask("load", names, record_classes)
            found = {name: loaded[name] for name in names}
        except Exception as error:
            self.fault = f"the code does not load: {type(error).__name__}: {error}"
        except Lost:
            pass
        self.has_loaded = not self.fault
        if self.fault:
            found = {name: Remote(self, -1, name, True) for name in names}
        # What is no proxy can be used without a question.
        self.questions = sum(type(value) is not Remote for value in found.values())
        for name, value in found.items():
            if type(value) is Remote:
                value._update(_label=name)
            if name[0].isupper():
                self._constructors[name] = value
        return found

    def call(self, function: Remote, arguments: tuple[Any, ...], keywords: Any) -> Any:
        result, changed, returned = self._exchange("call", [function, arguments, keywords])
        given = (*arguments, *keywords.values())
        for argument, update in zip(given, changed) if type(changed) is tuple else ():
            self.has_changed_arguments = True
            if is_mutable(argument):
                self.changes.announce(argument)
                update_in_place(argument, update)
        if type(returned) is int and returned in range(len(given)):
            result = self._as_argument(result, given[returned])
        elif type(result) is Remote:
            result = self._opened_if_due(result, function)
        self.last_call = (function._label, arguments, result)
        return result

    def _as_argument(self, result: Any, argument: Any) -> Any:
        """A call has returned its argument, so the two must hold the same."""
        self.has_changed_arguments = True
        if not is_mutable(argument):
            return result
        self.changes.announce(argument)
        return argument if update_in_place(argument, result) else result

    def _opened_if_due(self, result: Remote, function: Remote) -> Remote:
        """An instance of a class that the tests name may have methods such as `pop`."""
        is_made = any(function is one for one in self._constructors.values())
        if is_made:
            result._update(_is_open=True, _label=function._label)
        elif result._label == "Solution":
            # It only holds the functions, so it is no result.
            return Remote(self, result._handle, result._label, result._truth)
        elif result._label in self._constructors:
            result._update(_is_open=True, _was_result=True)
        return result

    def ask(self, operation: str, *operands: Any) -> Any:
        return self._exchange(operation, list(operands))[0]

    def _exchange(self, operation: str, operands: list[Any]) -> tuple[Any, Any, Any]:
        records: list[Any] = []
        request = [operation, self.write(operands, records)]
        self.questions += 1
        if operation in ("call", "setattr", "setitem"):
            self.sizes.forget()
        if self.fault:
            raise Lost
        try:
            kind, body = self._round_trip(request)
            if kind == "value":
                if any(one[0] != other[0] for one, other in zip(body[1], request[1][1])):
                    raise TypeError("a record has changed its class")
                self.has_changed_arguments |= body[1][: len(records)] != request[1][1]
                result, changed, returned = self.read(body, records)
                return result, changed, returned
            error = self._error_from(list(map(str, body[0])), str(body[1]), operation)
        except FloatingPointError:
            self.fault = "the code gave NaN" + ("" if self._takes_infinity else " or infinity")
            raise Lost from None
        except Exception:
            self.fault = "the code ended, or gave what is not data"
            raise Lost from None
        raise error

    def _error_from(self, names: list[str], text: str, operation: str) -> Exception:
        """Outside `next`, a StopIteration would end a test's loop in silence."""
        error = error_from(names, text, {**self.classes, **self._errors})
        vars(error)["is_the_codes"] = True
        ends_loops = isinstance(error, (StopIteration, StopAsyncIteration))
        return RuntimeError(f"{names[0]}: {text}") if ends_loops and operation != "next" else error

    def _round_trip(self, request: list[Any]) -> tuple[Any, Any]:
        operation = request[0]
        while True:
            self._channel.send(request)
            kind, body = self._channel.receive()
            if kind != "callback":
                has_room = self._channel.bytes_received < MOST_KEPT_BYTES
                if has_room or len(self.replies) < LEAST_KEPT_REPLIES:
                    self.replies.append((operation, (kind, body)))
                else:
                    self.has_kept_all_replies = False
                return kind, body
            handle, arguments, keywords = self.read(body, [])
            try:
                request = [
                    "answer",
                    self.write(self._callbacks[handle](*arguments, **keywords), []),
                ]
            except Exception as error:
                request = ["raised", describe_error(error)]

    def is_record(self, value: Any) -> bool:
        kind = type(value)
        if kind.__module__ == "tests":
            self.classes[kind.__name__] = kind
        return kind.__module__ == "tests"

    def new_record(self, class_name: str) -> Any:
        return object.__new__(self.classes[class_name])

    def set_attributes(self, record: Any, attributes: dict[str, Any]) -> None:
        if type(record).__name__ in self.hidden_classes:
            self._suspects.add(record)
        self.changes.announce(vars(record))
        super().set_attributes(record, attributes)

    def checked(self, value: Any) -> Any:
        return as_never_vacuous(value, self._takes_nan, self._takes_infinity)

    def check_attribute(self, name: str, value: Any) -> None:
        if name.startswith("__"):
            raise TypeError(f"{name} would change how libraries read the object")
        if name in PLAIN_METHODS and callable(value):
            raise TypeError(f"{name} would pass for a method of plain data")

    def write_other(self, value: Any) -> list[Any]:
        if type(value) is Remote:
            return ["object", value._handle]
        # The candidate runs its own: one of ours, such as eval, would work on this process.
        if name := global_name_of(value):
            return ["global", *name]
        if not callable(value) and not hasattr(value, "__iter__"):
            raise TypeError(f"a {type(value).__name__} cannot be handed to the code")
        items = None if callable(value) else iter(value)
        self._callbacks.append(value if items is None else lambda: next(items))
        return ["callback" if items is None else "iterator", len(self._callbacks) - 1]

    def read_other(self, tag: str, *parts: Any) -> Any:
        if tag == "member" and issubclass(self.classes[parts[0]], enum.Enum):
            return self.classes[parts[0]][parts[1]]  # type: ignore[index]
        if tag == "error class":
            # A new class, which catches none of the tests' own errors.
            name, *bases = parts[0].split()
            base = type(self._error_from(bases, "", "load"))
            return self._errors.setdefault(name, type(name, (base,), {}))
        handle, label, truth = parts
        remote = self._remotes.setdefault(int(handle), Remote(self, int(handle), "", True))
        remote._update(_label=remote._label or str(label)[:60], _truth=truth is True)
        return remote
