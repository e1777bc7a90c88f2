"""A text that changes when a function's code does, so that a resumed run notices an edit."""

import dis
import functools
import hashlib
import inspect
import re
import sys
import sysconfig
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

CONSTANTS = (bool, int, float, complex, str, bytes, type(None), re.Pattern)
INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})


def code_version(function: Callable[..., Any]) -> str:
    """Covers the function, the user's own code that it names, and their constants.

    It reads bytecode, since a file may have changed after it was imported. So a comment or a moved
    line changes nothing, and another version of Python does.
    """
    digest = hashlib.sha256()
    for part in Walk().parts(function, is_root=True):
        digest.update(part.encode(errors="replace") + b"\0")
    return digest.hexdigest()[:16]


def is_constant(value: Any) -> bool:
    if isinstance(value, tuple | frozenset):
        return all(map(is_constant, value))
    return isinstance(value, CONSTANTS)


def is_users_own(value: Any) -> bool:
    module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
    if module is None or module.__name__ == "__main__":
        return True
    file = getattr(module, "__file__", None)
    return file is not None and not file.startswith(INSTALLED)


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def assigned_in(code: CodeType) -> set[str]:
    """A name that the code assigns, such as a counter's, holds state and no setting."""
    steps = (step for part in nested(code) for step in dis.get_instructions(part))
    stores = ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR")
    return {step.argval for step in steps if step.opname in stores}


class Walk:
    def __init__(self) -> None:
        self._seen: dict[int, Any] = {}

    def parts(self, value: Any, is_root: bool = False) -> Iterator[str]:
        if is_constant(value):
            yield from self._constant(value)
            return
        if id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if isinstance(value, functools.partial):
            yield from self.parts(value.func, is_root)
            yield from self._table([value.args, value.keywords])
        elif inspect.ismethod(value):
            yield from self.parts(value.__func__, is_root)
            yield from self.parts(value.__self__)
        elif isinstance(value, FunctionType):
            yield from self._function(value) if is_root or is_users_own(value) else ()
        elif isinstance(value, type):
            yield from self._class(value)
        elif not isinstance(value, ModuleType) and is_users_own(type(value)):
            yield from self._instance(value)
        if inspect.isroutine(wrapped := getattr(value, "__wrapped__", None)):
            yield from self.parts(wrapped, is_root)

    def _constant(self, value: Any) -> Iterator[str]:
        # A set's order differs from process to process, and a pattern's repr is cut short.
        if isinstance(value, frozenset):
            yield from sorted(map(repr, value))
        else:
            yield value.pattern if isinstance(value, re.Pattern) else repr(value)

    def _table(self, value: Any) -> Iterator[str]:
        if not isinstance(value, dict | list | tuple | set):
            yield from self.parts(value)
        elif self._seen.setdefault(-id(value), None) is None:
            self._seen[-id(value)] = value
            items = sorted(value, key=repr) if isinstance(value, set) else value
            for item in value.items() if isinstance(value, dict) else items:
                yield from self._table(item)

    def _named(self, name: str, value: Any) -> Iterator[str]:
        """A list or a dict may be a log or a cache, unless its name is a constant's."""
        return self._table(value) if name.isupper() else self.parts(value)

    def _function(self, function: FunctionType) -> Iterator[str]:
        code = function.__code__
        names = [name for part in nested(code) for name in part.co_names]
        for part in nested(code):
            yield f"{part.co_code.hex()} {part.co_names} {part.co_varnames}"
            for constant in filter(is_constant, part.co_consts):
                yield from () if constant == function.__doc__ else self._constant(constant)
        for default in [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]:
            yield from self.parts(default)
        outer = {name: function.__globals__[name] for name in names if name in function.__globals__}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            outer[name] = contents_of(cell)
        for name in sorted(outer.keys() - assigned_in(code)):
            yield from self._named(name, outer[name])
            if isinstance(outer[name], ModuleType) and is_users_own(outer[name]):
                for member in sorted(vars(outer[name]).keys() & set(names)):
                    yield from self._named(member, vars(outer[name])[member])

    def _class(self, owner: type) -> Iterator[str]:
        for base in filter(is_users_own, owner.__mro__):
            for name, member in vars(base).items():
                if not name.startswith("__") or inspect.isfunction(member):
                    yield from self._named(name, getattr(member, "__func__", member))

    def _instance(self, instance: Any) -> Iterator[str]:
        yield from self.parts(type(instance))
        state: set[str] = set()
        for name, method in inspect.getmembers(type(instance), inspect.isfunction):
            state |= set() if name == "__init__" else assigned_in(method.__code__)
        for name, value in getattr(instance, "__dict__", {}).items():
            yield from () if name in state else self._named(name, value)


def contents_of(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # The variable has no value yet.
        return None
