"""The user's classes as environments. python/native/environment.cpp writes the requests."""

import asyncio
import contextvars
import copy
import functools
import inspect
import json
import logging
import numbers
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from rollmark import _json
from rollmark._dispatch import SECONDS_TO_CLEAN_UP, Pending, event_loop, start_daemon
from rollmark._errors import UsageError
from rollmark._schema import keyword_parameters, schema_of, takes_any_keyword
from rollmark._tools import Step, call_tool, checked_reward, text_of, tool_answer

SECONDS_TO_CLOSE = 30
log = logging.getLogger("rollmark")


class Environment:
    """One instance serves one rollout. Further public methods are tools. Any may be `async`."""

    can_copy = True
    """Whether `copy.deepcopy` gives an instance that goes its own way, as a search needs."""

    def reset(self, **row: Any) -> Any:
        """Gets the row's columns. A text that it returns is appended to the prompt."""

    def respond(self, text: str) -> Any:
        """Gets each turn that has no call. Returns a Step, a reply, or None to end the rollout."""

    def get_reward(self) -> Any:
        """Returns a reward for the whole rollout, or None."""

    def close(self) -> Any:
        """Called last, also after a failure."""


class Instance:
    """It has a thread of its own, since objects such as SQLite's work only on their first."""

    def __init__(self) -> None:
        self.value: Any = None
        self.is_resetting = False
        self._tasks: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._idle = threading.Event()
        self._idle.set()
        self._coroutine: asyncio.Task[Any] | None = None
        start_daemon(self._work)

    def awaited(self, result: Any) -> Any:
        async def wait() -> Any:
            self._coroutine = asyncio.current_task()
            return await result

        if not inspect.isawaitable(result):
            return result
        return asyncio.run_coroutine_threadsafe(wait(), event_loop()).result()

    def run(self, work: Callable[[], Any]) -> Any:
        result: Future[Any] = Future()
        context = contextvars.copy_context()

        def task() -> None:
            try:
                result.set_result(context.run(work))
            except BaseException as error:
                result.set_exception(error)

        self._tasks.put(task)
        return result.result()

    def end(self) -> None:
        """One that hangs in a method is closed from here, and again if `reset` then returns."""
        if self._coroutine and not self._idle.is_set():
            event_loop().call_soon_threadsafe(self._coroutine.cancel)
        hangs = not self._idle.wait(SECONDS_TO_CLEAN_UP)
        is_close_due = not hangs or self.is_resetting
        if hangs:
            self._close()
        if is_close_due:
            self.run(self._close)
        self._tasks.put(None)

    def _close(self) -> None:
        try:
            if isinstance(self.value, Environment):
                self.awaited(self.value.close())
        except BaseException:
            log.exception("An environment failed to close.")

    def _work(self) -> None:
        while task := self._tasks.get():
            self._idle.clear()
            task()
            self._idle.set()


class Environments:
    """The instances of one class. One that is no `Environment` follows TRL's rules."""

    def __init__(self, factory: Callable[[], Any]) -> None:
        self._factory = factory
        self._instances: dict[int, Instance] = {}
        self._ended: set[int] = set()
        self._open = 0
        self._lock = threading.Condition()
        inner = factory.func if isinstance(factory, functools.partial) else factory
        sample = None if isinstance(inner, type) else factory()
        self.kind: type = inner if isinstance(inner, type) else type(sample)
        self._is_ours = issubclass(self.kind, Environment)
        if sample is not None:
            self._instance(0).value = sample
            self._end(0)
        if not self._is_ours and hasattr(self.kind, "respond"):
            log.warning(
                "%s is no rollmark.Environment, so its respond is a tool.", self.kind.__name__
            )
        if not hasattr(self.kind, "reset"):
            raise UsageError(
                f"{self.kind.__name__} has no method reset. Derive it from rollmark.Environment."
            )
        own = set(vars(Environment)) if self._is_ours else {"reset", "get_reward"}
        self.schemas = {
            name: schema_of(
                functools.partial(method, None) if self._takes_self(name) else method, name
            )
            for name, method in inspect.getmembers(self.kind, inspect.isfunction)
            if name not in own and not name.startswith("_")
        }

    def __call__(self, request: bytes) -> Pending:
        action, number, argument = json.loads(request)
        if action == "close":
            self._end(number)
            return Pending(b"", bytes)
        instance = self._instance(number)
        work = functools.partial(getattr(self, f"_{action}"), instance, argument)
        return Pending(instance.run(work), bytes)

    def close_all(self) -> None:
        for number in list(self._instances):
            start_daemon(functools.partial(self._end, number))
        with self._lock:
            if not self._lock.wait_for(lambda: not self._open, SECONDS_TO_CLOSE):
                log.warning("%d environments did not close in %d s.", self._open, SECONDS_TO_CLOSE)

    def _takes_self(self, name: str) -> bool:
        return not isinstance(inspect.getattr_static(self.kind, name), staticmethod)

    def _instance(self, number: int) -> Instance:
        with self._lock:
            if number in self._ended:
                raise RuntimeError("The rollout has ended.")
            if number not in self._instances:
                self._instances[number] = Instance()
                self._open += 1
            return self._instances[number]

    def _end(self, number: int) -> None:
        with self._lock:
            instance = self._instances.pop(number, None)
            if instance is None:
                # Its first request may still be on its way.
                self._ended.add(number)
                return
        instance.end()
        with self._lock:
            self._open -= 1
            self._lock.notify_all()

    def _reset(self, instance: Instance, row: dict[str, Any]) -> bytes:
        instance.is_resetting = True
        instance.value = self._factory()
        reset = instance.value.reset
        if not takes_any_keyword(reset):
            row = {name: row[name] for name in keyword_parameters(reset) if name in row}
        opening = instance.awaited(reset(**row))
        instance.is_resetting = False
        if isinstance(opening, Step):
            if opening.done or opening.reward is not None:
                raise TypeError("reset can give neither a reward nor an end. Return a text.")
            opening = opening.reply
        return b"" if opening is None else _json.utf8(text_of(opening))

    def _respond(self, instance: Instance, text: str) -> bytes:
        step = instance.awaited(instance.value.respond(text)) if self._is_ours else None
        if isinstance(step, numbers.Number | tuple):
            raise TypeError(f"respond gave {step!r:.60}. Return a text, or a rollmark.Step.")
        return tool_answer(Step() if step is None else step)

    def _call(self, instance: Instance, call: list[Any]) -> bytes:
        name, arguments = call
        try:
            result, to_answer = call_tool(
                getattr(instance.value, name), self.schemas[name], arguments, {}
            )
            result = instance.awaited(result)
        except Exception as error:
            if self._is_ours:
                raise
            return tool_answer({"error": str(error)}, "error")
        return to_answer(result)

    def _reward(self, instance: Instance, _: None) -> bytes:
        get_reward = getattr(instance.value, "get_reward", lambda: None)
        return _json.encode(checked_reward(instance.awaited(get_reward())))

    def _copy(self, instance: Instance, number: int) -> bytes:
        value = copy.deepcopy(instance.value)
        self._instance(number).value = value
        return b""
