import os
import threading
import weakref
from collections.abc import Mapping
from typing import Any

from rollmark import _native, _options
from rollmark._data import Data, take_rows
from rollmark._dispatch import refuse_circular_call
from rollmark._errors import UsageError
from rollmark._pytorch import follow_current_gpu
from rollmark._work import Work


class Session:
    """Loaded models, the user's functions, and the work that is under way on them."""

    def __init__(self, options: Mapping[str, Any], writes: bool = True) -> None:
        """Starts to load. Without `writes`, it leaves out the policy and the tools."""
        follow_current_gpu()
        self.options = _options.merged(options)
        self._functions = _options.take_functions(self.options)
        self.native = _native.Session(self._functions.native)
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._works: weakref.WeakSet[Work] = weakref.WeakSet()
        self.loading = self.track(self.native.open(_options.encode(self.options), writes))
        self._functions.start()

    def load(self) -> None:
        try:
            self.loading.wait().result()
        except BaseException:
            self.close()
            raise

    async def load_async(self) -> None:
        try:
            (await self.loading.wait_async()).result()
        except BaseException:
            self.close()
            raise

    def track(self, job: _native.Job) -> Work:
        work = Work(job, self._functions)
        with self._lock:
            self._works.add(work)
        return work

    def run(self, data: Data | None, options: Mapping[str, Any]) -> Work:
        return self.track(self.native.run(*self._request(data, options)))

    def score(self, data: Data | None, options: Mapping[str, Any]) -> Work:
        start = self.native.score_into_folder if options.get("out") else self.native.score
        return self.track(start(*self._request(data, options)))

    def release_caches(self) -> None:
        refuse_circular_call(self._functions.native)
        self.track(self.native.release_caches()).wait().result()

    def _request(
        self, data: Data | None, options: Mapping[str, Any]
    ) -> tuple[bytes, list[bytes] | None]:
        """One call's options and rows, as the library takes them."""
        refuse_circular_call(self._functions.native)
        if data is None and not {"data", "prompt"} & {*self.options, *options}:
            raise UsageError("The data is missing. Give a path, a list of dicts or a data set.")
        given = {"limit": self.options.get("limit")}
        given.update((key, value) for key, value in options.items() if value is not None)
        for key in given.keys() & {
            "config",
            "reward",
            "tool",
            "guide",
            "logits_processor",
            "env",
            "agent",
        }:
            raise UsageError(f"{key} cannot change from call to call. Give it to the Runner.")
        rows = take_rows(data, given)
        return _options.encode(given), rows

    def close(self) -> None:
        if os.getpid() != self._process:
            return
        with self._lock:
            works = list(self._works)
        for work in works:
            work.cancel()
        self._functions.close()
        for work in works:
            work.stop()
        self.native.close()
