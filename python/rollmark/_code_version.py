"""A text that changes when a function's code does, so that a resumed run notices an edit."""

import contextlib
import dis
import functools
import hashlib
import importlib
import importlib.metadata
import importlib.util
import inspect
import itertools
import re
import sys
import sysconfig
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping
from numbers import Number
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

CONSTANTS = (Number, str, bytes, type(None), re.Pattern, PurePath, range)
INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
STORES = ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR")
CHANGES = {"append", "extend", "insert", "add", "update", "setdefault", "pop", "remove", "clear"}
# Of a corpus or a model's weights, only the start is read.
MOST_ITEMS = 10_000


def code_version(function: Callable[..., Any]) -> str:
    """Covers the function, the user's own code that it names, their constants, and the versions of
    the installed packages that they name.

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


def container_names(steps: list[dis.Instruction], store: int) -> Iterator[str]:
    """`a` and `b`, for the step that stores `a.b[key] = value`."""
    # Before `+=` stores, it also has the old value on the stack.
    missing = 3 if steps[store - 1].opname in ("SWAP", "ROT_THREE") else 2
    start = store
    while missing > 0 and start > 0:
        start -= 1
        missing -= dis.stack_effect(steps[start].opcode, steps[start].arg)
    attributes = itertools.takewhile(lambda step: step.opname == "LOAD_ATTR", steps[start + 1 :])
    return (step.argval for step in (steps[start], *attributes) if isinstance(step.argval, str))


def state_of(code: CodeType) -> set[str]:
    """The names that the code assigns or changes, such as a counter's, a log's or a cache's."""
    names: set[str] = set()
    for part in nested(code):
        steps = list(dis.get_instructions(part))
        for at, (step, following) in enumerate(itertools.pairwise(steps)):
            if step.opname == "STORE_SUBSCR":
                names.update(container_names(steps, at))
            is_changed = isinstance(following.argval, str) and following.argval in CHANGES
            if step.opname in STORES or is_changed:
                names.add(step.argval if isinstance(step.argval, str) else "")
    return names


@functools.cache
def distributions() -> Mapping[str, list[str]]:
    return importlib.metadata.packages_distributions()


@functools.cache
def release_of(module: str) -> str:
    """Empty for a module that pip did not install. rollmark's own rules have a version apart."""
    package = module.partition(".")[0]
    if package in (*sys.stdlib_module_names, "__main__", "rollmark"):
        return ""
    names = sorted(set(distributions().get(package, ())))
    return " ".join(f"{name} {importlib.metadata.version(name)}" for name in names)


def installed_module_of(value: Any) -> str:
    """Of a module, a function, a class or an instance. Empty if it is the user's own."""
    if isinstance(value, ModuleType):
        return "" if is_users_own(value) else value.__name__
    owner = value if inspect.isroutine(value) or isinstance(value, type) else type(value)
    return owner.__module__ if getattr(owner, "__module__", "") and not is_users_own(owner) else ""


def imports_of(code: CodeType) -> list[str]:
    steps = (step for part in nested(code) for step in dis.get_instructions(part))
    return sorted({step.argval for step in steps if step.opname == "IMPORT_NAME"})


def imported_in(code: CodeType) -> Iterator[ModuleType]:
    """The user's own modules that the code imports as it runs."""
    for name in imports_of(code):
        # The function itself will meet the same error, and fail its row.
        with contextlib.suppress(Exception):
            spec = importlib.util.find_spec(name.partition(".")[0])
            if spec and spec.has_location and not str(spec.origin).startswith(INSTALLED):
                yield importlib.import_module(name)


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
        if module := installed_module_of(value):
            yield from filter(None, [release_of(module)])
        if isinstance(value, functools.partial):
            yield from self.parts(value.func, is_root)
            yield from self.parts([value.args, value.keywords])
        elif inspect.ismethod(value):
            yield from self.parts(value.__func__, is_root)
            yield from self.parts(value.__self__)
        elif isinstance(value, FunctionType):
            yield from self._function(value) if is_root or is_users_own(value) else ()
        elif isinstance(value, property):
            yield from self.parts(value.fget)
        elif isinstance(value, type):
            yield from self._class(value)
        elif not isinstance(value, ModuleType):
            yield from self._data(value)
        if inspect.isroutine(wrapped := getattr(value, "__wrapped__", None)):
            yield from self.parts(wrapped, is_root)

    def _constant(self, value: Any) -> Iterator[str]:
        # A set's order differs from process to process, and a pattern's repr is cut short.
        if isinstance(value, frozenset):
            yield from sorted(map(repr, value))
        else:
            yield repr((value.pattern, value.flags) if isinstance(value, re.Pattern) else value)

    def _data(self, value: Any) -> Iterator[str]:
        if isinstance(value, dict | list | tuple | set):
            items = value.items() if isinstance(value, dict) else value
            ordered = sorted(items, key=repr) if isinstance(value, set) else items
            # A copy, since another thread may be adding to it.
            for item in list(itertools.islice(ordered, MOST_ITEMS)):
                yield from self.parts(item)
        elif isinstance(value, Namespace | SimpleNamespace):
            yield from self.parts(vars(value))
        elif type(value).__name__ == "ndarray":
            yield from self.parts(value.flat[:MOST_ITEMS].tolist())
        if is_users_own(type(value)):
            yield from self._instance(value)

    def _function(self, function: FunctionType) -> Iterator[str]:
        code = function.__code__
        names = [name for part in nested(code) for name in part.co_names]
        for part in nested(code):
            yield f"{part.co_code.hex()} {part.co_names} {part.co_varnames}"
            for constant in filter(is_constant, part.co_consts):
                yield from () if constant == function.__doc__ else self._constant(constant)
        outer = {name: function.__globals__[name] for name in names if name in function.__globals__}
        positional = code.co_varnames[: code.co_argcount]
        outer |= zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False)
        outer |= function.__kwdefaults__ or {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            outer[name] = contents_of(cell)
        state = state_of(code)
        reached = [self._setting(outer[name], name in state) for name in sorted(outer)]
        reached += imported_in(code)
        yield from filter(None, map(release_of, imports_of(code)))
        for value in reached:
            yield from self.parts(value)
            if isinstance(value, ModuleType) and is_users_own(value):
                members = [
                    vars(value)[name] for name in sorted(vars(value).keys() & set(names) - state)
                ]
                reached += [one for one in members if all(one is not other for other in reached)]

    @staticmethod
    def _setting(value: Any, is_state: bool) -> Any:
        """A function is code also where its result goes into a cache."""
        return value if not is_state or callable(value) or isinstance(value, ModuleType) else None

    def _class(self, owner: type) -> Iterator[str]:
        state = state_of_methods(owner)
        for base in filter(is_users_own, owner.__mro__):
            for name, member in vars(base).items():
                if not name.startswith("_abc") and (name[:2] != "__" or inspect.isfunction(member)):
                    member = getattr(member, "__func__", member)
                    yield from self.parts(self._setting(member, name in state))

    def _instance(self, instance: Any) -> Iterator[str]:
        yield from self.parts(type(instance))
        state = state_of_methods(type(instance))
        for name, value in getattr(instance, "__dict__", {}).items():
            yield from self.parts(self._setting(value, name in state))


def state_of_methods(owner: type) -> set[str]:
    methods = inspect.getmembers(owner, inspect.isfunction)
    return {
        name for key, method in methods if key != "__init__" for name in state_of(method.__code__)
    }


def contents_of(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # The variable has no value yet.
        return None
