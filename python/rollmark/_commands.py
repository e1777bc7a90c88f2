"""The commands that load what they need, do one job and end."""

import asyncio
import contextlib
import json
import os
from collections.abc import Awaitable, Callable, Iterator, Mapping
from typing import Any

from rollmark import _native, _options
from rollmark._data import Data, Path, take_rows
from rollmark._work import Work

RemoteWorkers = tuple[int, Callable[[bytes], Awaitable[bytes]]]


@contextlib.contextmanager
def started(
    name: str, data: Data | None, options: Mapping[str, Any], workers: RemoteWorkers | None = None
) -> Iterator[Work]:
    settings = _options.merged(options)
    rows = take_rows(data, settings)
    functions = _options.take_functions(settings)
    if workers:
        functions.add_workers(*workers)
    work = Work(_native.command(name, functions.native, _options.encode(settings), rows), functions)
    functions.start()
    try:
        yield work
    finally:
        work.stop()
        functions.close()


def do(name: str, data: Data, options: Mapping[str, Any]) -> dict[str, Any]:
    with started(name, data, options) as work:
        return work.wait().summary()


async def do_async(name: str, data: Data, options: Mapping[str, Any]) -> dict[str, Any]:
    with contextlib.ExitStack() as stack:
        # The data may be a stream that waits for its own work.
        work = await asyncio.to_thread(stack.enter_context, started(name, data, options))
        return (await work.wait_async()).summary()


def evaluate(data: Data, **options: Any) -> dict[str, Any]:
    """Measures each `reward` against labels. Gives what `rollmark eval --json` prints."""
    return do("eval", data, options)


async def evaluate_async(data: Data, **options: Any) -> dict[str, Any]:
    """As `evaluate`."""
    return await do_async("eval", data, options)


def audit(data: Data, **options: Any) -> dict[str, Any]:
    """Finds how each `reward` can be gamed. Gives what `rollmark audit --json` prints."""
    return do("audit", data, options)


async def audit_async(data: Data, **options: Any) -> dict[str, Any]:
    """As `audit`."""
    return await do_async("audit", data, options)


def compare(a: Path, b: Path, *, by_id: bool = False) -> dict[str, Any]:
    """Pairs the runs in two folders. Gives what `rollmark compare --json` prints."""
    work = Work(_native.compare(os.fsencode(a), os.fsencode(b), by_id))
    return dict(json.loads(work.wait().result()))


def label(data: Data, **options: Any) -> dict[str, Any]:
    """Labels steps as `rollmark label` does, into the folder `out`. Gives its summary."""
    return do("label", data, options)


async def label_async(data: Data, **options: Any) -> dict[str, Any]:
    """As `label`."""
    return await do_async("label", data, options)


def fit(data: Data, **options: Any) -> dict[str, Any]:
    """Fits a head as `rollmark fit` does, into the folder `out`. Gives its held-out figures."""
    return do("fit", data, options)


async def fit_async(data: Data, **options: Any) -> dict[str, Any]:
    """As `fit`."""
    return await do_async("fit", data, options)


def export(data: Data, *, format: str, out: Path, **options: Any) -> dict[str, Any]:
    """Writes a run folder, or trajectories, as `rollmark export` does.

    Gives the counts `rollouts`, `failed` and `written`, and `left_out` by its reason.
    """
    return do("export", data, {"format": format, "out": out, **options})


async def export_async(data: Data, *, format: str, out: Path, **options: Any) -> dict[str, Any]:
    """As `export`."""
    return await do_async("export", data, {"format": format, "out": out, **options})
