"""Runs the calls that the library makes of Python functions.

Every thread here is a daemon, so a function that hangs cannot keep the interpreter from ending.
"""

import asyncio
import contextlib
import inspect
import os
import queue
import re
import select
import threading
import time
import traceback
import weakref
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextvars import ContextVar
from typing import Any, NamedTuple

from rollmark import _json, _native
from rollmark._errors import UsageError

MOST_TRACEBACK = 16_000
IDLE_SECONDS = 5
SECONDS_TO_CLEAN_UP = 3
PACKAGE = os.path.dirname(__file__) + os.sep


class Pending(NamedTuple):
    """What a function returned, which may be awaitable, and how that becomes the answer."""

    result: Any
    to_answer: Callable[[Any], bytes]


Handler = Callable[[bytes], Pending]

loops: dict[int, asyncio.AbstractEventLoop] = {}
# By the id of their mailboxes.
dispatchers: "weakref.WeakValueDictionary[int, Dispatcher]" = weakref.WeakValueDictionary()
# The dispatcher and the number of the call that this thread or task serves.
current_call: "ContextVar[tuple[Dispatcher, int]]" = ContextVar("current_call")


def start_daemon(target: Callable[[], object]) -> None:
    threading.Thread(target=target, name="rollmark", daemon=True).start()


def keep_running(loop: asyncio.AbstractEventLoop) -> None:
    """asyncio lets these two out of the task that they have failed."""
    while True:
        with contextlib.suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()


def event_loop() -> asyncio.AbstractEventLoop:
    """One for the whole process, since async clients bind themselves to the first they see."""
    if os.getpid() not in loops:
        made = asyncio.new_event_loop()
        if loops.setdefault(os.getpid(), made) is made:
            start_daemon(lambda: keep_running(made))
        else:
            made.close()
    return loops[os.getpid()]


def refuse_circular_call(mailbox: _native.Functions) -> None:
    """Before new work on a Runner: its own functions hold the places that the work would need."""
    call = current_call.get(None)
    asked = dispatchers.get(id(mailbox))
    if call is None or asked is None:
        return
    caller, number = call
    if caller.note_asking(number, asked) and asked.waits_for(caller):
        raise UsageError(
            "A function has called the Runner that is waiting for it, so each would wait for the "
            "other. Give the function a second Runner."
        )


def refuse_blocking_wait(mailbox: _native.Functions) -> None:
    """During a wait that blocks its thread, which may be the one that runs all coroutines."""
    asked = dispatchers.get(id(mailbox))
    if asked is not None and is_on_event_loop() and asked.has_coroutines():
        raise UsageError(
            "An async function blocks the event loop that this Runner's functions need. Await "
            "run_async or score_async there."
        )


def is_on_event_loop() -> bool:
    try:
        return asyncio.get_running_loop() is loops.get(os.getpid())
    except RuntimeError:
        return False


def traceback_of(error: BaseException) -> bytes:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(PACKAGE):
        frames = frames.tb_next
    text = "".join(traceback.format_exception(type(error), error, frames)).strip()
    # It goes into files that users pass on.
    text = re.sub(r'(?m)^([ |]*File ")[^"\n]*/', r"\1", text)
    if len(text) > MOST_TRACEBACK:
        text = f"{text[: MOST_TRACEBACK // 2]}\n...\n{text[-MOST_TRACEBACK // 2 :]}"
    return _json.utf8(text)


class Dispatcher:
    """Takes calls until it is stopped, and runs each on an idle thread, or else a new one."""

    def __init__(self, mailbox: _native.Functions, handlers: dict[int, Handler]) -> None:
        self._mailbox = mailbox
        self._handlers = handlers
        self._is_stopped = False
        self._queue: queue.SimpleQueue[tuple[int, int, bytes]] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._lock = threading.Lock()
        # The calls whose answers are wanted, each with its coroutine once it has one.
        self._wanted: dict[int, Future[None] | None] = {}
        # For each of those calls, the dispatchers of the Runners that it has given work.
        self._asked: dict[int, set[Dispatcher]] = {}
        # The calls whose coroutines have begun, and have not ended.
        self._running: set[int] = set()
        dispatchers[id(mailbox)] = self
        start_daemon(self._take_calls)

    def stop(self) -> None:
        """Takes effect once the mailbox is closed."""
        self._is_stopped = True

    def await_clean_up(self) -> None:
        """Gives cancelled coroutines time for their `finally`."""
        deadline = time.monotonic() + SECONDS_TO_CLEAN_UP
        while self._running and time.monotonic() < deadline and not is_on_event_loop():
            time.sleep(0.01)

    def note_asking(self, number: int, asked: "Dispatcher") -> bool:
        """False if that call is over, as it is for a task that it has left running."""
        with self._lock:
            if number not in self._wanted:
                return False
            self._asked.setdefault(number, set()).add(asked)
            return True

    def waits_for(self, other: "Dispatcher") -> bool:
        """Whether it is the other, or its open calls lead there through any number of Runners."""
        reached = [self]
        for dispatcher in reached:
            with dispatcher._lock:
                reached += set().union(*dispatcher._asked.values()).difference(reached)
        return other in reached

    def has_coroutines(self) -> bool:
        return any(self._wanted.copy().values())

    def _take_calls(self) -> None:
        poll = select.poll()
        poll.register(self._mailbox, select.POLLIN)
        while self._wanted or not self._is_stopped:
            poll.poll(100 if self._wanted else 1000)
            calls, withdrawn = self._mailbox.take()
            for number in withdrawn:
                if task := self._forget(number):
                    self._cancel(number, task)
            for call in calls:
                self._start(call)

    def _start(self, call: tuple[int, int, bytes]) -> None:
        self._wanted[call[0]] = None
        with self._failing(call[0]):
            if not self._idle.acquire(blocking=False):
                start_daemon(self._work)
            self._queue.put(call)

    def _work(self) -> None:
        while True:
            try:
                self._run(*self._queue.get(timeout=IDLE_SECONDS))
                self._idle.release()
            except queue.Empty:
                if self._idle.acquire(blocking=False):
                    return

    def _run(self, number: int, function: int, request: bytes) -> None:
        current_call.set((self, number))
        with self._failing(number):
            result, to_answer = self._handlers[function](request)
            if not inspect.isawaitable(result):
                self._answer(number, to_answer(result))
                return
            finishing = self._finish(number, result, to_answer)
            task = asyncio.run_coroutine_threadsafe(finishing, event_loop())
            with self._lock:
                if number in self._wanted:
                    self._wanted[number] = task
                else:
                    self._cancel(number, task)

    def _cancel(self, number: int, task: Future[None]) -> None:
        task.cancel()
        self._mailbox.answer(number, b"cancelled", True)

    async def _finish(
        self, number: int, result: Awaitable[Any], to_answer: Callable[[Any], bytes]
    ) -> None:
        self._running.add(number)
        with self._failing(number):
            self._answer(number, to_answer(await result))
        self._running.discard(number)

    @contextlib.contextmanager
    def _failing(self, number: int) -> Iterator[None]:
        try:
            yield
        except BaseException as error:  # Even sys.exit fails only its row.
            self._answer(number, traceback_of(error), has_failed=True)

    def _answer(self, number: int, text: bytes, has_failed: bool = False) -> None:
        self._forget(number)
        self._mailbox.answer(number, text, has_failed)

    def _forget(self, number: int) -> "Future[None] | None":
        with self._lock:
            self._asked.pop(number, None)
            return self._wanted.pop(number, None)
