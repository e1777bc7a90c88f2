"""Waiting for the library's long work, with or without asyncio."""

import asyncio
import json
import select
import time
import weakref
from collections import deque
from typing import Any

from rollmark import _native
from rollmark._dispatch import refuse_blocking_wait
from rollmark._errors import Error
from rollmark._functions import Functions, log

# How often notes are logged during a wait.
LOOK_SECONDS = 0.2
# Cancelled work mostly ends at once, but a tool's server may be slow to release it.
PATIENCE_SECONDS = 5
# Each job holds threads and a descriptor, and asyncio.gather may ask for thousands.
MOST_JOBS_OF_A_LOOP = 256

turns: weakref.WeakValueDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore]
turns = weakref.WeakValueDictionary()


def turn() -> asyncio.Semaphore:
    """To be held from a job's start to its end."""
    return turns.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(MOST_JOBS_OF_A_LOOP))


class Work:
    """A job's output and result. An exception during a wait, such as Ctrl-C, cancels the job."""

    def __init__(self, job: _native.Job, functions: Functions | None = None) -> None:
        self._job = job
        self._functions = functions
        self._parts: deque[bytes] = deque()

    def next_part(self) -> bytes | None:
        """None at the end."""
        try:
            while not self._has_news():
                if self._functions:
                    refuse_blocking_wait(self._functions.native)
                poll = select.poll()
                poll.register(self._job, select.POLLIN)
                poll.poll(1000 * LOOK_SECONDS)
        except BaseException:
            self.stop()
            raise
        return self._parts.popleft() if self._parts else None

    async def next_part_async(self) -> bytes | None:
        try:
            while not self._has_news():
                await self._readable()
        except asyncio.CancelledError:
            self.cancel()
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not self._job.has_ended() and time.monotonic() < deadline:
                await asyncio.sleep(0.002)
            raise
        return self._parts.popleft() if self._parts else None

    def wait(self) -> "Work":
        while self.next_part() is not None:
            pass
        return self

    async def wait_async(self) -> "Work":
        while await self.next_part_async() is not None:
            pass
        return self

    def result(self) -> bytes:
        """Raises what the job did, which has ended."""
        try:
            return self._job.result()
        except Error as error:
            if error.code == "cancelled":
                error.args = ("The work was cancelled. Read a Runner's rows before it is closed.",)
            raise

    def summary(self) -> dict[str, Any]:
        """Also warns of rows that failed."""
        result = json.loads(self.result())
        if result.get("first_failure"):
            log.warning("Some rows failed. The first: %s", result["first_failure"])
        return dict(result["summary"])

    def cancel(self) -> None:
        self._job.cancel()

    def stop(self) -> None:
        """Cancels the job, and gives it time to let go of its folder and its tools."""
        self.cancel()
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self._job.has_ended() and time.monotonic() < deadline:
            time.sleep(0.002)

    def _has_news(self) -> bool:
        has_ended = self._job.has_ended()
        if not self._parts:
            self._parts.extend(self._job.take())
        if self._functions:
            self._functions.log_notes()
        return has_ended or bool(self._parts)

    async def _readable(self) -> None:
        loop = asyncio.get_running_loop()
        woken = asyncio.Event()
        loop.add_reader(self._job, woken.set)
        timer = loop.call_later(LOOK_SECONDS, woken.set)
        try:
            await woken.wait()
        finally:
            timer.cancel()
            loop.remove_reader(self._job)
