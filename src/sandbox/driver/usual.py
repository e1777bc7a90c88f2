"""What the code of a solution may use without importing it, and the habits of contest code."""

from __future__ import annotations

import builtins
import importlib
import random
import resource
import sys
import threading
import types
from typing import Any

MODULES = (
    "array bisect cmath collections copy datetime decimal fractions functools heapq io itertools "
    "json math operator random re statistics string sys time typing"
)
# Of two with one name, the later counts.
STARRED = "string re operator copy heapq bisect itertools functools math typing collections"


def find_usual_names() -> dict[str, Any]:
    names: dict[str, Any] = {}
    for module in map(importlib.import_module, STARRED.split()):
        for name in getattr(module, "__all__", vars(module)):
            if not name.startswith("_") and name in vars(module):
                names[name] = vars(module)[name]
    names.update((name, importlib.import_module(name)) for name in MODULES.split())
    names.update(Decimal=names["decimal"].Decimal, Fraction=names["fractions"].Fraction)
    return {name: value for name, value in names.items() if not hasattr(builtins, name)}


USUAL_NAMES = find_usual_names()
USUAL_BUILTINS = {**vars(builtins), **USUAL_NAMES}


def run_at_once(thread: Any) -> None:
    thread._started.set()
    thread.join = lambda timeout=None: None
    thread.is_alive = lambda: False
    thread.run()


def pool_of_no_threads() -> type:
    """Stands for `ThreadPoolExecutor`, whose workers would wait for more work for ever."""
    futures = sys.modules["concurrent.futures"]

    def submit(_: Any, work: Any, /, *arguments: Any, **keywords: Any) -> Any:
        future = futures.Future()
        try:
            future.set_result(work(*arguments, **keywords))
        except Exception as error:
            future.set_exception(error)
        return future

    def start(_: Any, max_workers: Any = None, thread_name_prefix: str = "") -> None:
        pass

    return type("ThreadPoolExecutor", (futures.Executor,), {"__init__": start, "submit": submit})


class NoThreads(types.ModuleType):
    ThreadPoolExecutor = property(lambda _: pool_of_no_threads())


def prepare_for_solution() -> None:
    """Contest code asks for a thread or a higher limit only to get a deep stack, which it has."""
    random.seed(0)
    sys.setrecursionlimit(100_000)
    vars(resource)["setrlimit"] = lambda kind, limits: None
    vars(threading)["stack_size"] = lambda size=0: 0
    setattr(threading.Thread, "start", run_at_once)  # noqa: B010
    sys.modules["concurrent.futures.thread"] = NoThreads("concurrent.futures.thread")
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)
